-- 1 for a server that is only source and has never built. Lists leave it out.
ALTER TABLE servers ADD COLUMN is_withheld BIGINT NOT NULL DEFAULT 0;
-- A week's downloads of its packages. The most used are run first.
ALTER TABLE servers ADD COLUMN downloads BIGINT;

-- Each run in the sandbox, by the hash of its content, its launch line and the method.
CREATE TABLE runs (
    hash {blob} PRIMARY KEY,
    at BIGINT NOT NULL,
    body {blob} NOT NULL
);
