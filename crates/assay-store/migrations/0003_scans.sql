-- The security rules' results on a server's record and listings. They can be made again from the evidence.
CREATE TABLE scans (
    server_id {key},
    -- 1 when a package of the server resembles an established one.
    has_lookalike BIGINT NOT NULL,
    scan TEXT NOT NULL
);
CREATE INDEX scans_with_lookalikes ON scans (server_id) WHERE has_lookalike = 1;

-- The version of the security rules behind a step's verdict.
ALTER TABLE ratings ADD COLUMN rules TEXT;
