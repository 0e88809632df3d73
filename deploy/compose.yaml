# Secondread with PostgreSQL, Redis and TLS. Settings go in .env, and the certificate in tls/.
name: secondread

x-secondread: &secondread
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  env_file: .env
  environment:
    SECONDREAD_BASE_URL: ${SECONDREAD_BASE_URL:?Set it in .env}
    SECONDREAD_DATABASE_URL: postgresql://secondread:${POSTGRES_PASSWORD:?Set it in .env}@postgresql/secondread
    SECONDREAD_REDIS_URL: redis://redis:6379/0
    SECONDREAD_PROXIES: "1"
  volumes: [home:/data]
  depends_on:
    postgresql: {condition: service_healthy}

services:
  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/secondread/tls:ro

  web:
    <<: *secondread
    # It listens on the proxy's loopback, so nothing reaches it any other way.
    network_mode: service:proxy
    command: [serve]
    depends_on:
      postgresql: {condition: service_healthy}
      proxy: {condition: service_started, restart: true}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      start_period: 60s

  worker:
    <<: *secondread
    command: [worker]

  postgresql:
    image: postgres:17
    restart: unless-stopped
    # Terse errors quote no row.
    command: [postgres, -c, log_error_verbosity=terse]
    shm_size: 256m
    environment:
      POSTGRES_USER: secondread
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, secondread]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # Jobs live in the database, so Redis has nothing to keep.
    command: [redis-server, --save, ""]

volumes:
  database:
  home:
