FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The pins come first, so that a change to the code reuses this layer.
COPY requirements/build.txt requirements/run.txt requirements/
RUN pip install --no-deps --require-hashes -r requirements/build.txt \
    && python -m venv /opt/jazz \
    && /opt/jazz/bin/pip install --no-deps --require-hashes -r requirements/run.txt

# --build-arg OCR=1 adds text recognition.
ARG OCR
COPY requirements/ocr.txt requirements/
RUN [ -z "$OCR" ] || /opt/jazz/bin/pip install --no-deps --require-hashes -r requirements/ocr.txt

COPY . .
RUN python -m hatchling build --target wheel \
    && /opt/jazz/bin/pip install --no-deps dist/*.whl


FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home jazz && install -d -o jazz -g jazz /data
COPY --from=build /opt/jazz /opt/jazz
# The SQLite file, and the embedded model, where those are used.
ENV PATH=/opt/jazz/bin:$PATH XDG_DATA_HOME=/data HF_HOME=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["jazz"]
CMD ["serve", "--host", "0.0.0.0"]
