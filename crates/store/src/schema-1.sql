-- A grant's fixed terms are JSON in `body`. The other columns change, or are searched by.
CREATE TABLE grants (
  id TEXT PRIMARY KEY,
  status TEXT NOT NULL,
  uses BIGINT,
  used BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  recipient TEXT NOT NULL,
  requested_by TEXT NOT NULL,
  idempotency_key TEXT,
  approved_by TEXT,
  approver TEXT,
  counter TEXT,
  size BIGINT NOT NULL,
  body TEXT NOT NULL
);
CREATE UNIQUE INDEX grants_by_idempotency_key ON grants (idempotency_key, requested_by) WHERE idempotency_key IS NOT NULL;
CREATE INDEX grants_by_recipient ON grants (recipient, id);
CREATE INDEX grants_not_active ON grants (status, id) WHERE status <> 'active';

CREATE TABLE tokens (hash TEXT PRIMARY KEY, grant_id TEXT NOT NULL) /* WITHOUT ROWID */;
CREATE INDEX tokens_by_grant ON tokens (grant_id);

-- The highest `version` seen for each source and subject.
CREATE TABLE counters (id TEXT PRIMARY KEY, highest BIGINT NOT NULL) /* WITHOUT ROWID */;

-- `open_call` is a keyed digest of an allowed call, until that call has been continued.
CREATE TABLE evidence (seq BIGINT PRIMARY KEY, size BIGINT NOT NULL, open_call TEXT, line TEXT NOT NULL);

-- The last checkpoint of each minute in which something was written.
CREATE TABLE checkpoints (minute BIGINT PRIMARY KEY, seq BIGINT NOT NULL, line TEXT NOT NULL);

-- Where the log was pruned. The highest is where it now starts.
CREATE TABLE anchors (seq BIGINT PRIMARY KEY, line TEXT NOT NULL);
