-- Append-only: drift, new findings and changes of state.
CREATE TABLE events (
    id {id},
    server_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    -- These five are set for drift only: its class, and the hashes of the two surfaces and of the diff.
    class TEXT,
    silent BIGINT,
    old_surface {blob},
    new_surface {blob},
    diff {blob},
    -- 1 when it is news of a server that was watched, and so goes to the webhooks.
    is_alert BIGINT NOT NULL,
    happening TEXT NOT NULL
);
CREATE INDEX events_by_server ON events (server_id, id);
CREATE INDEX events_by_class ON events (class, at) WHERE class IS NOT NULL;
CREATE INDEX events_to_alert ON events (at) WHERE is_alert = 1;

-- The state and the findings of which a server's events have told.
CREATE TABLE told (
    server_id {key},
    told TEXT NOT NULL
);

CREATE TABLE deliveries (
    event_id BIGINT NOT NULL,
    -- The hash of the webhook's address, which is often its key.
    hook {blob} NOT NULL,
    attempts BIGINT NOT NULL,
    -- NULL once it is delivered.
    due_at BIGINT,
    PRIMARY KEY (event_id, hook)
);

-- An endpoint's summary of its messages and its listings as a second client.
CREATE TABLE conduct (
    subject_id {key},
    -- When it is next listed as a second client. NULL while it is not live.
    compare_at BIGINT,
    conduct TEXT NOT NULL
);
CREATE INDEX conduct_by_due_time ON conduct (compare_at) WHERE compare_at IS NOT NULL;

-- Append-only: a probe in which an endpoint's state, surface or findings were new.
CREATE TABLE transcripts (
    id {id},
    subject_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    body {blob} NOT NULL
);
CREATE INDEX transcripts_by_subject ON transcripts (subject_id, at);

-- Append-only: the surfaces of a comparison in which a second client was told something else.
CREATE TABLE cloakings (
    id {id},
    subject_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    first_surface {blob} NOT NULL,
    second_surface {blob} NOT NULL
);
CREATE INDEX cloakings_by_subject ON cloakings (subject_id, at);
