x-environment: &environment
  DATABASE_URL: "postgresql://radweb:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/radweb"
  CELERY_BROKER_URL: "redis://:${VALKEY_PASSWORD:?Set VALKEY_PASSWORD}@valkey"
  RADWEB_SECRET_KEY: "${RADWEB_SECRET_KEY:?Set RADWEB_SECRET_KEY}"
  RADWEB_ALLOWED_HOSTS: "${RADWEB_HOST:?Set RADWEB_HOST to the name in the certificate}"
  RADWEB_TIME_ZONE: "${RADWEB_TIME_ZONE:-UTC}"
  RADWEB_HTTPS: "1"

x-radweb: &radweb
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment: *environment
  volumes: ["home:/var/lib/radweb"]
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    setup: {condition: service_completed_successfully}
    valkey: {condition: service_started}

services:
  setup:
    <<: *radweb
    command: [setup]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *radweb
    command: [web, --host=0.0.0.0, --port=8000, --plain-http]
    environment:
      <<: *environment
      # Safe only while this port stays unpublished, so that every request has passed the proxy.
      FORWARDED_ALLOW_IPS: "*"
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  triage-worker:
    <<: *radweb
    command: [worker, triage, bulk]

  training-worker:
    <<: *radweb
    command: [worker, analysis, training]

  dicom-receiver:
    <<: *radweb
    profiles: [dicom]
    command: [receivedicom, --host=0.0.0.0, --port=11112]
    ports: ["11112:11112"]

  postgres:
    image: postgres:18
    # A failed statement and its details can hold names.
    command: [postgres, --log_min_error_statement=panic, --log_error_verbosity=terse, --max_connections=200]
    environment:
      POSTGRES_USER: radweb
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}"
    volumes: ["database:/var/lib/postgresql"]
    shm_size: 256m
    healthcheck:
      # By TCP: while it initialises, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=radweb]
      interval: 5s
      start_period: 120s
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    # Nothing is saved: lost messages are sent again from the jobs' rows.
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?Set VALKEY_PASSWORD}"]
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: [caddy, run, --config, /etc/caddy/Caddyfile, --adapter, caddyfile]
    ports: ["443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro"]
    secrets: [certificate, key]
    restart: unless-stopped
    depends_on: [web]

secrets:
  certificate: {file: ./tls/certificate.pem}
  key: {file: ./tls/key.pem}

volumes:
  database:
  home:
