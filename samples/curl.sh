#!/bin/sh
# Usage: curl.sh HOST:PORT REQUEST.json, with the address given to `trusted-context serve --http`.
exec curl --silent --show-error --fail-with-body --max-time 10 --header 'Content-Type: application/json' \
    --data-binary "@${2:?REQUEST.json}" "http://${1:?HOST:PORT}/v1/context/compile"
