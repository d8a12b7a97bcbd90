name: gateway
description: A Caddy server that answers only callers who hold its token
runtime: nodejs
