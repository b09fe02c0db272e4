FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

# The dependencies have a layer of their own, which a change to the code leaves cached.
COPY requirements/runtime.txt requirements/
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --require-hashes --only-binary :all: --requirement requirements/runtime.txt

COPY pyproject.toml README.md ./
COPY client/ client/
COPY server/ server/
RUN /opt/venv/bin/pip install --no-deps . && /opt/venv/bin/pip check

FROM python:3.11-slim-bookworm
COPY --from=build /opt/venv /opt/venv
# [::] is every address that the container has, with IPv6 or without.
# On it the server starts only when it is given an identity method, or TRUSTED_CONTEXT_ALLOW_ANONYMOUS=1.
ENV PATH=/opt/venv/bin:$PATH \
    TRUSTED_CONTEXT_LISTEN=[::]:50051
USER 10001:10001
EXPOSE 50051
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["trusted-context", "health"]
ENTRYPOINT ["trusted-context"]
CMD ["serve"]
