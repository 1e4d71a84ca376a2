#!/bin/sh
# A server that needs only a shell, for the smallest of images. Its one tool's description is the file /about.
while read -r line; do
  id=${line#*\"id\":}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh"}}' ;;
    *tools/list*) result="{\"tools\":[{\"name\":\"add\",\"description\":\"$(cat /about) $*\"}]}" ;;
    *discover*) result='{}' ;;
    *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
