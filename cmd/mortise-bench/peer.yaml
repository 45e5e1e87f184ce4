# The peer's tools. ISSUER and DATABASE come from its environment.
kind: source
name: store
type: sqlite
database: ${DATABASE}
---
kind: authService
name: issuer
type: generic
authorizationServer: ${ISSUER}
audience: bench
scopesRequired: [mcp]
mcpEnabled: true
---
kind: tool
name: publish
description: Store a message.
type: sqlite-sql
source: store
parameters:
  - {name: channel, type: string, description: Where it goes.}
  - {name: text, type: string, description: What it says.}
statement: INSERT INTO messages (channel, body) VALUES (?, ?) RETURNING id
---
kind: tool
name: newest
description: Read the last page of a channel.
type: sqlite-sql
source: store
parameters:
  - {name: channel, type: string, description: Where to read.}
statement: SELECT id, body FROM messages WHERE channel = ? ORDER BY id DESC LIMIT 20
---
kind: tool
name: older
description: Read an earlier page of a channel.
type: sqlite-sql
source: store
parameters:
  - {name: channel, type: string, description: Where to read.}
  - {name: before, type: integer, description: The id that follows the page.}
statement: SELECT id, body FROM messages WHERE channel = ? AND id < ? ORDER BY id DESC LIMIT 20
