-- The rules judge's overall score in tenths, and the hash of the surface and method that it is for.
ALTER TABLE servers ADD COLUMN quality BIGINT;
ALTER TABLE servers ADD COLUMN quality_basis {blob};

-- A row for each server whose current listing has tools.
CREATE TABLE qualities (
    server_id {key},
    surface {blob} NOT NULL,
    -- JSON: counts and sums over its tools.
    distribution TEXT NOT NULL,
    -- The model and prompt that were last asked about it.
    model TEXT,
    prompt TEXT,
    -- When they are asked again. NULL while no tool is pending.
    model_due_at BIGINT
);

-- Append-only: the rules judge's score of each surface that a server has had.
CREATE TABLE quality_steps (
    id {id},
    server_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    surface {blob} NOT NULL,
    method TEXT NOT NULL,
    overall BIGINT NOT NULL,
    definition_quality BIGINT NOT NULL,
    coherence BIGINT NOT NULL
);
CREATE INDEX quality_steps_by_server ON quality_steps (server_id, id);

-- A model's marks, by the hash of the definition, the prompt's version and the model.
CREATE TABLE model_marks (
    hash {blob} PRIMARY KEY,
    at BIGINT NOT NULL,
    marks TEXT NOT NULL
);

CREATE TABLE model_requests (
    day TEXT PRIMARY KEY,
    requests BIGINT NOT NULL
);
