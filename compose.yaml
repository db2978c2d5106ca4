# Copy .env.example to .env and fill it in, then: docker compose up --build
services:
  jazz:
    build: .
    env_file: .env
    environment:
      JAZZ_DATABASE_URL: postgresql://jazz@database/jazz
      # Beside the URL and not in it, so that the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      # The files that .env names are mounted below. A blank value means that there is none.
      JAZZ_MCP_CONFIG: ${JAZZ_MCP_CONFIG:+/config/mcp.json}
      JAZZ_MODELS_CONFIG: ${JAZZ_MODELS_CONFIG:+/config/models.yaml}
      JAZZ_ASSISTANTS_CONFIG: ${JAZZ_ASSISTANTS_CONFIG:+/config/assistants.yaml}
    extra_hosts:
      - host.docker.internal:host-gateway
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - jazz-data:/data
      # A mount needs a source, so this file stands in for one that is not named.
      - type: bind
        source: ${JAZZ_MCP_CONFIG:-./compose.yaml}
        target: /config/mcp.json
        read_only: true
      - type: bind
        source: ${JAZZ_MODELS_CONFIG:-./compose.yaml}
        target: /config/models.yaml
        read_only: true
      - type: bind
        source: ${JAZZ_ASSISTANTS_CONFIG:-./compose.yaml}
        target: /config/assistants.yaml
        read_only: true
    depends_on:
      database:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: jazz
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: during its first set-up the server answers on its socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "jazz"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  jazz-data:
  database:
