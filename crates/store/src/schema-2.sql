-- Whose each MCP session is. `id` is a digest. A row is deleted with the grant that was shown in it.
CREATE TABLE sessions (id TEXT PRIMARY KEY, recipient TEXT NOT NULL, grant_id TEXT NOT NULL) /* WITHOUT ROWID */;
CREATE INDEX sessions_by_grant ON sessions (grant_id);

-- The number of the last record before a grant's issue. The times of later ones can expire it.
ALTER TABLE grants ADD COLUMN issued_after BIGINT NOT NULL DEFAULT 0;

-- Checkpoints are in the order of `position`, whatever the clock did. `state` is JSON: see chain.rs.
ALTER TABLE checkpoints RENAME COLUMN minute TO position;
ALTER TABLE checkpoints ADD COLUMN minute BIGINT NOT NULL DEFAULT 0;
ALTER TABLE checkpoints ADD COLUMN state TEXT;
UPDATE checkpoints SET minute = position;
