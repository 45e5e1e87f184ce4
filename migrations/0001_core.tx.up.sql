-- Times are microseconds since the Unix epoch. Zero and '' stand for "none".

CREATE TABLE installation (
    name  {{.Text}} PRIMARY KEY,
    value {{.Text}} NOT NULL
);

CREATE TABLE principals (
    id            {{.Text}} PRIMARY KEY,
    kind          {{.Text}} NOT NULL,
    username      {{.Text}} NOT NULL UNIQUE,
    display_name  {{.Text}} NOT NULL,
    folded_name   {{.Text}} NOT NULL,
    description   {{.Text}} NOT NULL,
    email         {{.Text}} NOT NULL,
    password_hash {{.Text}} NOT NULL,
    admin         BOOLEAN NOT NULL,
    enabled       BOOLEAN NOT NULL,
    owner_id      {{.Text}} NOT NULL,
    oauth_subject {{.Text}} NOT NULL,
    outside_id    {{.Text}} NOT NULL,
    policy        {{.Text}},
    created_at    BIGINT NOT NULL,
    last_used_at  BIGINT NOT NULL
);
CREATE INDEX principals_by_kind ON principals (kind, username);
CREATE UNIQUE INDEX principals_by_subject ON principals (oauth_subject) WHERE oauth_subject <> '';
CREATE UNIQUE INDEX principals_by_outside_id ON principals (outside_id) WHERE outside_id <> '';

CREATE TABLE credentials (
    id            {{.Text}} PRIMARY KEY,
    hash          {{.Text}} NOT NULL UNIQUE,
    class         {{.Text}} NOT NULL,
    principal_id  {{.Text}} NOT NULL,
    name          {{.Text}} NOT NULL,
    token_scopes  {{.Text}} NOT NULL,
    scope_id      {{.Text}} NOT NULL,
    client_id     {{.Text}} NOT NULL,
    consent_id    {{.Text}} NOT NULL,
    read_only     BOOLEAN NOT NULL,
    without_admin BOOLEAN NOT NULL,
    redirect_uri  {{.Text}} NOT NULL,
    challenge     {{.Text}} NOT NULL,
    spent_at      BIGINT NOT NULL,
    created_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    last_used_at  BIGINT NOT NULL
);
CREATE INDEX credentials_by_principal ON credentials (principal_id, id);
CREATE INDEX credentials_by_scope ON credentials (scope_id, id) WHERE scope_id <> '';
CREATE INDEX credentials_by_expiry ON credentials (expires_at) WHERE expires_at <> 0;

CREATE TABLE oauth_clients (
    id            {{.Text}} PRIMARY KEY,
    name          {{.Text}} NOT NULL,
    redirect_uris {{.Text}} NOT NULL,
    created_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX oauth_clients_by_expiry ON oauth_clients (expires_at) WHERE expires_at <> 0;

CREATE TABLE scopes (
    id           {{.Text}} PRIMARY KEY,
    kind         {{.Text}} NOT NULL,
    namespace    {{.Text}} NOT NULL,
    parent_id    {{.Text}} NOT NULL,
    name         {{.Text}} NOT NULL,
    display_name {{.Text}} NOT NULL,
    description  {{.Text}} NOT NULL,
    public       BOOLEAN NOT NULL,
    archived     BOOLEAN NOT NULL,
    deleted      BOOLEAN NOT NULL,
    by_admin     BOOLEAN NOT NULL,
    created_at   BIGINT NOT NULL
);
CREATE UNIQUE INDEX scopes_by_name ON scopes (namespace, parent_id, name) WHERE name <> '';
CREATE INDEX scopes_by_kind ON scopes (kind, public);
CREATE INDEX scopes_by_parent ON scopes (parent_id);
CREATE INDEX scopes_to_purge ON scopes (id) WHERE deleted;

INSERT INTO scopes VALUES
    ('installation', 'installation', 'installation', '', 'installation', '', '', FALSE, FALSE, FALSE, TRUE, 0);

CREATE TABLE grants (
    scope_id     {{.Text}} NOT NULL,
    principal_id {{.Text}} NOT NULL,
    role         {{.Text}} NOT NULL,
    offered      BOOLEAN NOT NULL,
    PRIMARY KEY (scope_id, principal_id)
);
CREATE INDEX grants_by_principal ON grants (principal_id);

CREATE TABLE runs (
    id           {{.Text}} PRIMARY KEY,
    sequence     BIGINT NOT NULL,
    principal_id {{.Text}} NOT NULL,
    initiator_id {{.Text}} NOT NULL,
    purpose      {{.Text}} NOT NULL,
    state        {{.Text}} NOT NULL,
    reason       {{.Text}} NOT NULL,
    created_at   BIGINT NOT NULL,
    finished_at  BIGINT NOT NULL
);
CREATE INDEX runs_in_order ON runs (sequence);
CREATE INDEX runs_by_principal ON runs (principal_id, sequence);
CREATE INDEX runs_by_state ON runs (state, principal_id, sequence);

CREATE TABLE ledger (
    sequence        {{.Serial}},
    at              BIGINT NOT NULL,
    principal_id    {{.Text}} NOT NULL,
    client_id       {{.Text}} NOT NULL,
    tool            {{.Text}} NOT NULL,
    idempotency_key {{.Text}} NOT NULL,
    fingerprint     {{.Bytes}},
    run_id          {{.Text}} NOT NULL,
    scope_id        {{.Text}} NOT NULL,
    private         BOOLEAN NOT NULL,
    refusal         {{.Text}} NOT NULL,
    summary         {{.Text}} NOT NULL,
    reference       {{.Text}} NOT NULL,
    reports         {{.Text}} NOT NULL,
    touched         {{.Bytes}}
);
CREATE UNIQUE INDEX ledger_by_key ON ledger (principal_id, client_id, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX ledger_by_run ON ledger (run_id, sequence) WHERE run_id <> '';
CREATE INDEX ledger_by_principal ON ledger (principal_id, sequence);
CREATE INDEX ledger_by_tool ON ledger (tool, sequence);
CREATE INDEX ledger_refusals ON ledger (sequence) WHERE refusal <> '';

CREATE TABLE results (
    sequence {{.Serial}},
    body     {{.Bytes}} NOT NULL,
    needs    {{.Text}} NOT NULL
);

-- The records that a result may hold, apart from those that its call created.
CREATE TABLE result_records (
    record_id {{.Text}} NOT NULL,
    sequence  BIGINT NOT NULL,
    PRIMARY KEY (record_id, sequence)
);
CREATE INDEX result_records_in_order ON result_records (sequence);

CREATE TABLE claims (
    principal_id    {{.Text}} NOT NULL,
    client_id       {{.Text}} NOT NULL,
    idempotency_key {{.Text}} NOT NULL,
    tool            {{.Text}} NOT NULL,
    fingerprint     {{.Bytes}} NOT NULL,
    deadline        BIGINT NOT NULL,
    PRIMARY KEY (principal_id, client_id, idempotency_key)
);

CREATE TABLE approvals (
    id              {{.Text}} PRIMARY KEY,
    principal_id    {{.Text}} NOT NULL,
    idempotency_key {{.Text}} NOT NULL,
    fingerprint     {{.Bytes}} NOT NULL,
    tool            {{.Text}} NOT NULL,
    run_id          {{.Text}} NOT NULL,
    sealed          {{.Text}} NOT NULL,
    state           {{.Text}} NOT NULL,
    decided_by      {{.Text}} NOT NULL,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    UNIQUE (principal_id, idempotency_key)
);
CREATE INDEX approvals_by_state ON approvals (state, expires_at);

CREATE TABLE outbox (
    id           {{.Text}} PRIMARY KEY,
    kind         {{.Text}} NOT NULL,
    stage        {{.Text}} NOT NULL,
    due_at       BIGINT NOT NULL,
    attempts     BIGINT NOT NULL,
    principal_id {{.Text}} NOT NULL,
    client_id    {{.Text}} NOT NULL,
    run_id       {{.Text}} NOT NULL,
    scope_id     {{.Text}} NOT NULL,
    private      BOOLEAN NOT NULL,
    role         {{.Text}} NOT NULL,
    admin        BOOLEAN NOT NULL,
    gateway      BOOLEAN NOT NULL,
    destination  {{.Text}} NOT NULL,
    follow_up    {{.Text}} NOT NULL,
    payload      {{.Text}} NOT NULL,
    outcome      {{.Text}} NOT NULL,
    http_status  BIGINT NOT NULL,
    response     {{.Text}} NOT NULL,
    reason       {{.Text}} NOT NULL,
    setback      {{.Text}} NOT NULL,
    created_at   BIGINT NOT NULL,
    finished_at  BIGINT NOT NULL
);
CREATE INDEX outbox_unfinished ON outbox (due_at) WHERE stage <> 'done';
CREATE INDEX outbox_troubled ON outbox (id) WHERE reason <> '' OR setback <> '';
CREATE INDEX outbox_finished ON outbox (finished_at) WHERE finished_at <> 0;

CREATE TABLE targets (
    name          {{.Text}} PRIMARY KEY,
    origin        {{.Text}} NOT NULL,
    sealed        {{.Text}} NOT NULL,
    has_token     BOOLEAN NOT NULL,
    allow_private BOOLEAN NOT NULL,
    listed        BOOLEAN NOT NULL,
    scope_ids     {{.Text}} NOT NULL,
    updated_at    BIGINT NOT NULL
);

-- A bundled plugin has no sha256 and no manifest. The settings are sealed.
CREATE TABLE plugins (
    name     {{.Text}} PRIMARY KEY,
    enabled  BOOLEAN NOT NULL,
    sha256   {{.Text}} NOT NULL,
    manifest {{.Bytes}},
    settings {{.Text}} NOT NULL,
    grants   {{.Text}} NOT NULL,
    revision {{.Text}} NOT NULL
);

-- The latest run of each scheduled tool.
CREATE TABLE schedules (
    tool       {{.Text}} PRIMARY KEY,
    plugin     {{.Text}} NOT NULL,
    due        BIGINT NOT NULL,
    holder     {{.Text}} NOT NULL,
    busy_until BIGINT NOT NULL,
    ended_at   BIGINT NOT NULL,
    outcome    {{.Text}} NOT NULL,
    reason     {{.Text}} NOT NULL
);

-- What each collection's table holds, as a wire.Collection in protobuf JSON.
CREATE TABLE collections (
    name       {{.Text}} PRIMARY KEY,
    definition {{.Text}} NOT NULL,
    indexed    {{.Text}} NOT NULL
);

INSERT INTO migrations (name, group_id) VALUES ('0001', 1);
