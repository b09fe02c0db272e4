#!/bin/sh
# Usage: grpcurl.sh HOST:PORT REQUEST.json. The server has reflection, so no proto file is needed.
exec grpcurl -plaintext -max-time 10 -d @ "${1:?HOST:PORT}" \
    trusted_context.v1.ContextCompilerService/Compile <"${2:?REQUEST.json}"
