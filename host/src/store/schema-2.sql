-- Whose each MCP session is. `id` is a digest. A row is deleted with the grant that was shown in it.
CREATE TABLE sessions (id TEXT PRIMARY KEY, recipient TEXT NOT NULL, grant_id TEXT NOT NULL) /* WITHOUT ROWID */;
CREATE INDEX sessions_by_grant ON sessions (grant_id);
