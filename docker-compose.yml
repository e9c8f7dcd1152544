# A shared farm on one machine. Its settings are in .env, and .env.example explains them.
name: mtfarm

x-settings: &settings
  MTFARM_DB: postgresql://mtfarm:${POSTGRES_PASSWORD:?see .env.example}@postgres/mtfarm
  MTFARM_BROKER: redis://:${REDIS_PASSWORD:?see .env.example}@redis/0
  MTFARM_STORE: /store

# Docker's default keeps every line for ever.
x-logging: &logging
  driver: json-file
  options: { max-size: 20m, max-file: "5" }

x-mtfarm: &mtfarm
  build:
    context: .
    args:
      FARM_UID: ${FARM_UID:?see .env.example}
      FARM_GID: ${FARM_GID:?see .env.example}
      TORCH_INDEX: ${TORCH_INDEX:-}
  init: true
  restart: unless-stopped
  logging: *logging
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *mtfarm
  environment: *settings
  # Workers with one host name divide the machine's cores among their jobs.
  uts: host
  shm_size: 2gb
  # Longer than a job is given to save its checkpoint.
  stop_grace_period: 630s
  volumes:
    - cache:/cache
    - &store
      type: bind
      source: ${MTFARM_STORE:?see .env.example}
      target: /store
      # Docker would create a missing folder for root, and nobody else could write to it.
      bind: { create_host_path: false }

services:
  postgres:
    image: postgres:17
    # Each slot and each client may hold a connection.
    command: [postgres, -c, max_connections=500]
    environment:
      POSTGRES_USER: mtfarm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see .env.example}
    ports: ["${FARM_ADDRESS:-127.0.0.1}:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    logging: *logging
    healthcheck:
      # Over TCP, since the server that first creates the database answers on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mtfarm]
      interval: 3s
      retries: 40

  redis:
    image: redis:8
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?see .env.example}
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see .env.example}
    ports: ["${FARM_ADDRESS:-127.0.0.1}:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 40

  flower:
    <<: *mtfarm
    command: [flower, --address=0.0.0.0, --port=5555]
    environment:
      <<: *settings
      FLOWER_BASIC_AUTH: mtfarm:${FLOWER_PASSWORD:?see .env.example}
    ports: ["${FARM_ADDRESS:-127.0.0.1}:${FLOWER_PORT:-5555}:5555"]
    volumes: ["flower:/cache"]

  # Serves a system to translators' tools. It refuses to start without SERVE_KEY, which the other
  # services do not need.
  server:
    <<: *mtfarm
    profiles: [serve]
    command:
      - serve
      - ${SERVE_SYSTEM:-best}
      - --address=0.0.0.0
      - --port=8500
      - --corrections=/corrections/corrections.jsonl
    environment:
      <<: *settings
      MTFARM_SERVE_KEY: ${SERVE_KEY:-}
    ports: ["${FARM_ADDRESS:-127.0.0.1}:${SERVE_PORT:-8500}:8500"]
    volumes: ["cache:/cache", "corrections:/corrections", *store]
    # Longer than the requests that are under way are given to finish.
    stop_grace_period: 40s

  cpu-worker:
    <<: *worker
    command: [worker, --queue=cpu]

  # Serves the gpu queue on the CPU, and leaves it to GPU workers once any machine has one.
  # The empty profile starts it when no profile is chosen.
  no-gpu-worker:
    <<: *worker
    profiles: ["", no-gpu]
    command: [worker, --queue=gpu]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queue=gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

volumes:
  cache:
  corrections:
  flower:
  postgres:
  redis:
