# Three replicas behind Envoy, with one shared rate limit, for use from this machine only.
name: trusted-context

services:
  envoy:
    image: envoyproxy/envoy:v1.40.2
    ports:
      - 127.0.0.1:50051:50051
    volumes:
      - ./envoy.yaml:/etc/envoy/envoy.yaml:ro
    depends_on:
      compiler:
        condition: service_healthy
    restart: unless-stopped

  compiler:
    build: ..
    deploy:
      replicas: 3
    environment:
      TRUSTED_CONTEXT_POLICY: /etc/trusted-context/policy.toml
      # Replace this with an identity before you publish Envoy's port beyond loopback.
      TRUSTED_CONTEXT_ALLOW_ANONYMOUS: "true"
      TRUSTED_CONTEXT_RATE_LIMIT: 6000/minute
      TRUSTED_CONTEXT_RATE_LIMIT_URL: redis://valkey:6379
      # Longer than Envoy's interval between health checks.
      TRUSTED_CONTEXT_DRAIN_DELAY: "3"
    volumes:
      # The folder, because a mounted file stays the old one when an editor replaces it.
      - ../samples:/etc/trusted-context:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    depends_on: [valkey]
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    # The counts are not worth keeping.
    command: [valkey-server, --save, ""]
    restart: unless-stopped
