-- Times are microseconds since 1970, UTC. Scans are ordered by tick, because a clock can be set back.
CREATE TABLE ticks (tick INTEGER PRIMARY KEY, time INTEGER NOT NULL);
CREATE INDEX ticks_by_time ON ticks (time);

-- Models are named by a hash of their file. `filed` is the one that the plant file last named.
CREATE TABLE sensors (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL,
    filed TEXT, active TEXT, shadow TEXT, previous TEXT, advice TEXT NOT NULL DEFAULT ''
);

-- `numbers` is a MessagePack list: the inputs, then the outputs, as its layout names them in JSON.
CREATE TABLE layouts (id INTEGER PRIMARY KEY, description TEXT NOT NULL);
CREATE TABLE scans (
    tick INTEGER, sensor INTEGER, layout INTEGER, status INTEGER, reason TEXT, numbers BLOB,
    PRIMARY KEY (tick, sensor)
) WITHOUT ROWID;

-- One row for everything that was handed in. A row without a value withdraws its sample.
CREATE TABLE labs (
    id INTEGER PRIMARY KEY, sensor INTEGER NOT NULL, target TEXT NOT NULL, sampled INTEGER NOT NULL, value REAL,
    source TEXT NOT NULL, received INTEGER NOT NULL, due INTEGER NOT NULL,
    outcome TEXT NOT NULL, reason TEXT NOT NULL,
    tick INTEGER, applied INTEGER, estimate REAL, moved REAL, shadow REAL, model TEXT, shadow_model TEXT
);
CREATE INDEX labs_by_sample ON labs (sensor, sampled);
CREATE INDEX labs_waiting ON labs (due) WHERE outcome = 'waiting';

-- A tracker as it was after a tick, corrections included, and what it saw in the scans up to then.
CREATE TABLE checkpoints (sensor INTEGER, model TEXT, body BLOB, PRIMARY KEY (sensor, model));
CREATE TABLE recall (sensor INTEGER, model TEXT, time INTEGER, seen BLOB, PRIMARY KEY (sensor, model, time));

CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, sensor TEXT, text TEXT NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
