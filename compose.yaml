# Copy .env.example to .env and fill it in, then: docker compose up --build
services:
  jazz:
    build: .
    env_file: .env
    environment:
      JAZZ_DATABASE_URL: postgresql://jazz@database/jazz
      # Beside the URL and not in it, so that the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - jazz-data:/data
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
