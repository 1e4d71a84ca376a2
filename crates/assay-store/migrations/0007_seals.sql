-- Append-only: the Merkle log. A snapshot's bytes are the body with its digest, until they are let go.
CREATE TABLE seals (
    entry {key},
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    digest {blob} NOT NULL,
    -- The signed note of the log with this as its last entry, and the public key that signed it.
    checkpoint TEXT NOT NULL,
    signer TEXT NOT NULL,
    is_kept BIGINT NOT NULL
);
CREATE INDEX seals_by_kind ON seals (kind, entry);

-- Append-only: each census in which a host's score or grade was new. NULL is unobserved.
CREATE TABLE standings (
    host TEXT NOT NULL,
    entry BIGINT NOT NULL,
    -- In ten-thousandths.
    score BIGINT,
    grade TEXT,
    PRIMARY KEY (host, entry)
);

-- The export that this instance started from. Observations up to that id are the other instance's.
CREATE TABLE imports (
    instance TEXT NOT NULL,
    exported_at BIGINT NOT NULL,
    last_observation BIGINT NOT NULL
);
