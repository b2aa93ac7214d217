# A publisher, a subscriber and the daemon, for trying schemalag out: see docs/docker.md.
name: schemalag

x-postgres: &postgres
  image: postgres:18
  environment:
    POSTGRES_DB: shop
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-postgres}
    MONITOR_PASSWORD: ${MONITOR_PASSWORD:-monitor}
    REPLICATOR_PASSWORD: ${REPLICATOR_PASSWORD:-replicator}
  healthcheck:
    # Over TCP, which opens only after the init scripts have run.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=shop]
    interval: 2s
    timeout: 5s
    retries: 30

services:
  publisher:
    <<: *postgres
    command: [postgres, -c, wal_level=logical]
    ports:
      - 127.0.0.1:${PUBLISHER_PORT:-5441}:5432
    volumes:
      - publisher:/var/lib/postgresql
      - ./deploy/compose/schema.sql:/docker-entrypoint-initdb.d/1-schema.sql:ro
      - ./deploy/compose/monitor.sql:/docker-entrypoint-initdb.d/2-monitor.sql:ro
      - ./deploy/compose/publisher.sql:/docker-entrypoint-initdb.d/3-publisher.sql:ro

  subscriber:
    <<: *postgres
    command: [postgres, -c, track_commit_timestamp=on]
    depends_on:
      publisher:
        condition: service_healthy
    ports:
      - 127.0.0.1:${SUBSCRIBER_PORT:-5442}:5432
    volumes:
      - subscriber:/var/lib/postgresql
      - ./deploy/compose/schema.sql:/docker-entrypoint-initdb.d/1-schema.sql:ro
      - ./deploy/compose/monitor.sql:/docker-entrypoint-initdb.d/2-monitor.sql:ro
      - ./deploy/compose/subscriber.sql:/docker-entrypoint-initdb.d/3-subscriber.sql:ro

  schemalag:
    build: .
    command: [watch]
    restart: unless-stopped
    depends_on:
      publisher:
        condition: service_healthy
      subscriber:
        condition: service_healthy
    environment:
      SCHEMALAG_PUBLISHER: postgres://schemalag@publisher/shop
      SCHEMALAG_SUBSCRIBER: postgres://schemalag@subscriber/shop
      SCHEMALAG_SLACK_WEBHOOK: ${SCHEMALAG_SLACK_WEBHOOK:-}
      PGPASSWORD: ${MONITOR_PASSWORD:-monitor}
      XDG_STATE_HOME: /state
    volumes:
      - state:/state
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  publisher:
  subscriber:
  state:
