/**
 * The TIDEWELL_ settings. Nothing is ignored or guessed at: an unknown name, a bad value and a
 * setting that this version cannot honour all stop the start, by name. An empty value means unset.
 */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import dotenv from 'dotenv';
import type momentTimezone from 'moment-timezone';
import { readRedisUrl, type RedisAddress } from './jobs/redis-url.ts';
import { readSmtpSettings, type SmtpSettings } from './alerts/notifications/smtp-settings.ts';
import type { LogLevel } from './log.ts';
import { readOutsideSettings, type OutsideSettings } from './outside-settings.ts';

export interface Settings {
  /** Absolute. */
  readonly dataDir: string;
  /** Where HTTP and MQTT listen. */
  readonly host: string;
  /** For all three ports, 0 means any free one. */
  readonly httpPort: number;
  readonly mqttPort: number;
  /** Other sites whose pages may connect to the broker, in lower case. */
  readonly mqttOrigins?: string[];
  readonly cqlPort: number;
  /** Where `tidewell ingest` serves metrics and health checks. Unset for nowhere. */
  readonly ingestHttpPort?: number;
  /** The same for `tidewell worker`. */
  readonly workerHttpPort?: number;
  /** Set if jobs go through BullMQ. */
  readonly redis?: RedisAddress;
  /** The brokers to subscribe to. */
  readonly outside?: OutsideSettings;
  /** Set if they stand in for the built-in broker. */
  readonly outsideOnly?: true;
  /** The IP address on which the bundled engine listens. */
  readonly cqlListen: string;
  /** Where, on that address, the engine serves its own `/metrics`. Unset for nowhere. */
  readonly engineMetricsPort?: number;
  /** A cluster's contact points, each `host:port`. Empty for the bundled engine. */
  readonly cqlHosts: string[];
  readonly cqlDatacenter: string;
  readonly cqlKeyspace: string;
  readonly cqlUsername?: string;
  readonly cqlPassword?: string;
  readonly cqlBucketMs?: number;
  readonly retentionMs?: number;
  readonly rollupRetentionMs?: number | undefined;
  /** An IANA zone, in its usual spelling. */
  readonly timezone?: string;
  /** A reading that is older than this when it is stored is not live. */
  readonly backfillAfterMs?: number;
  /** The mail server for alerts. */
  readonly smtp?: SmtpSettings;
  readonly memoryBytes: number;
  readonly maxSensors: number;
  readonly maxDiskBytes?: number;
  readonly maxDeadLetterBytes: number;
  /** Tells apart processes that take messages for one store. */
  readonly worker?: number;
  readonly logLevel: LogLevel;
}

export type Environment = Readonly<Record<string, string | undefined>>;

/** Its message is one line, which names every faulty setting and what it should be. */
export class SettingsError extends Error {}

const PREFIX = 'TIDEWELL_';
const CQL_PORT_DEFAULT = 9042;
const PORT_MAX = 65_535;
export const WORKER_MAX = 99;
const SIZE_BYTES_MIN = 1024 ** 2;
const DAY_MS = 86_400_000;
const BUCKET_MS_MIN = 60_000;
/** The longest TTL that CQL allows. */
const RETENTION_MS_MAX = 20 * 365 * DAY_MS;
const SUGGESTION_EDITS_MAX = 3;

const UNIT_MS = new Map([
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', DAY_MS],
  ['w', 7 * DAY_MS],
  ['y', 365 * DAY_MS],
]);

const LOG_LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error', 'silent'];

/** Reserved names, with the feature that each stands for. */
const UNAVAILABLE = new Map([
  ['ADMIN_TOKEN', 'access control'],
  ['MQTT_ANONYMOUS', 'access control'],
  ['SYNC_URL', 'forwarding to another Tidewell'],
  ['SYNC_TOKEN', 'forwarding to another Tidewell'],
  ['SITE', 'forwarding to another Tidewell'],
]);

/** Milliseconds for a whole number and a unit (ms, s, m, h, d, w, y), or undefined for other text. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit = ''] = /^(\d+)([a-z]+)$/.exec(text) ?? [];
  const ms = Number(count) * (UNIT_MS.get(unit) ?? NaN);
  return Number.isSafeInteger(ms) ? ms : undefined;
}

/** How to read one kind of value. `parse` gives undefined for text that is not of that kind. */
interface Format<T> {
  readonly expected: string;
  parse(text: string): T | undefined;
}

function wholeNumber(min: number, max: number, expected: string): Format<number> {
  return {
    expected,
    parse: (text) => (/^\d+$/.test(text) && +text >= min && +text <= max ? +text : undefined),
  };
}

function duration(minMs: number, maxMs: number, expected: string): Format<number> {
  return {
    expected,
    parse(text) {
      const ms = parseDuration(text);
      return ms !== undefined && ms >= minMs && ms <= maxMs ? ms : undefined;
    },
  };
}

const isHostName = (text: string) => /^(?![\d.]+$)\w([\w.-]*\w)?$/.test(text);

const TEXT: Format<string> = { expected: 'text', parse: (text) => text };
const PORT = wholeNumber(0, PORT_MAX, `a port number up to ${PORT_MAX}`);
const FIXED_PORT = wholeNumber(1, PORT_MAX, `a port number from 1 to ${PORT_MAX}`);
const SENSOR_COUNT = wholeNumber(1, Number.MAX_SAFE_INTEGER, 'a whole number above 0');
const WORKER = wholeNumber(0, WORKER_MAX, `a whole number from 0 to ${WORKER_MAX}`);
const BUCKET = duration(BUCKET_MS_MIN, Infinity, 'a duration of 1m or more, such as 1h or 1d');
const LATENESS = duration(60_000, DAY_MS, 'a duration from 1m to 1d, such as 5m');
const RETENTION = duration(1000, RETENTION_MS_MAX, 'a duration from 1s to 20y, such as 12h or 90d');

const HOST: Format<string> = {
  expected: 'an address or host name with no port, such as 127.0.0.1 or 0.0.0.0',
  parse: (text) => (isIP(text) || isHostName(text) ? text : undefined),
};

const IP_ADDRESS: Format<string> = {
  expected: 'an IP address with no port, such as 127.0.0.1 or 0.0.0.0',
  parse: (text) => (isIP(text) ? text : undefined),
};

function parseContactPoint(text: string): string | undefined {
  if (isIP(text) === 6) return `[${text}]:${CQL_PORT_DEFAULT}`;
  const [, host = '', port = `${CQL_PORT_DEFAULT}`] = /^(.+?)(?::(\d+))?$/.exec(text) ?? [];
  const valid = /^\[.+\]$/.test(host)
    ? isIP(host.slice(1, -1)) === 6
    : isIP(host) === 4 || isHostName(host);
  return valid && +port >= 1 && +port <= PORT_MAX ? `${host}:${+port}` : undefined;
}

const CONTACT_POINTS: Format<string[]> = {
  expected: 'a comma list of host:port, such as db1:9042,db2:9042',
  parse(text) {
    const points = text.split(',').map((point) => parseContactPoint(point.trim()));
    return points.every((point) => point !== undefined) ? points : undefined;
  },
};

const ORIGINS: Format<string[]> = {
  expected: 'a comma list of origins with no path, such as https://panel.example:3000, or *',
  parse(text) {
    const origins = text.toLowerCase().split(/\s*,\s*/);
    return origins.every((one) => /^(\*|null|https?:\/\/[^/\s]+)$/.test(one)) ? origins : undefined;
  },
};

const KEYSPACE: Format<string> = {
  expected: 'a lower-case letter, then up to 47 lower-case letters, digits or underscores',
  parse: (text) => (/^[a-z][a-z0-9_]{0,47}$/.test(text) ? text : undefined),
};

const SIZE: Format<number> = {
  expected: 'a size of 1MB or more, such as 128MB or 2GB',
  parse(text) {
    const [, count, unit = ''] =
      /^(\d+(?:\.\d+)?) ?([KMGT])(?:I?B)?$/.exec(text.toUpperCase()) ?? [];
    const bytes = Math.floor(Number(count) * 1024 ** ('KMGT'.indexOf(unit) + 1));
    return Number.isSafeInteger(bytes) && bytes >= SIZE_BYTES_MIN ? bytes : undefined;
  },
};

const ZONE: Format<string> = {
  expected: 'an IANA time zone, such as Europe/Vienna or UTC',
  parse(text) {
    // The zone table costs memory, so it is loaded only where a zone is set.
    const moment = createRequire(import.meta.url)('moment-timezone') as typeof momentTimezone;
    return moment.tz.names().find((name) => name.toLowerCase() === text.toLowerCase());
  },
};

function oneOf<T extends string>(words: readonly T[]): Format<T> {
  return {
    expected: `one of ${words.join(', ')}`,
    parse: (text) => words.find((word) => word === text.toLowerCase()),
  };
}

/** Levenshtein distance. */
function editsBetween(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [line, letter] of [...from].entries()) {
    const above = row;
    row = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = above[column]! + (letter === to[column] ? 0 : 1);
      row.push(Math.min(replace, above[column + 1]! + 1, row[column]! + 1));
    }
  }
  return row[to.length]!;
}

function nearestName(name: string, known: readonly string[]): string | undefined {
  const upper = name.toUpperCase();
  const edits = (candidate: string) => editsBetween(upper, candidate);
  const ranked = known.toSorted((a, b) => edits(a) - edits(b));
  const editsMax = Math.min(SUGGESTION_EDITS_MAX, upper.length / 3);
  return (
    ranked.find((candidate) => edits(candidate) <= editsMax) ??
    known.find((candidate) => candidate.split('_').includes(upper))
  );
}

/** Reads settings by name and gathers the faults, so that one start reports them all. */
class SettingsReader {
  readonly faults: string[] = [];
  readonly #known: string[] = [];
  readonly #environment: Environment;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  read<T>(name: string, format: Format<T>): T | undefined {
    this.#known.push(name);
    const text = this.#environment[PREFIX + name];
    if (!text) return undefined;
    const value = format.parse(format === TEXT ? text : text.trim());
    if (value === undefined) {
      this.faults.push(`${PREFIX}${name} is ${JSON.stringify(text)}: set it to ${format.expected}`);
    }
    return value;
  }

  refuseUnread(): void {
    for (const [variable, text] of Object.entries(this.#environment)) {
      const name = variable.slice(PREFIX.length);
      if (!variable.startsWith(PREFIX) || text === undefined || this.#known.includes(name))
        continue;
      const feature = UNAVAILABLE.get(name);
      if (feature === undefined) {
        const nearest = nearestName(name, this.#known);
        const remedy = nearest ? `did you mean ${PREFIX}${nearest}?` : 'see docs/operations.md';
        this.faults.push(`${variable} is not a setting: ${remedy}`);
      } else if (text !== '') {
        this.faults.push(
          `${variable} is set, but ${feature} is not available in this version: unset it`,
        );
      }
    }
  }
}

/** The cap on the disk drops only readings, so dead letters must leave them most of it. */
function readCaps(reader: SettingsReader): Pick<Settings, 'maxDiskBytes' | 'maxDeadLetterBytes'> {
  const maxDiskBytes = reader.read('MAX_DISK', SIZE);
  const givenBytes = reader.read('MAX_DEAD_LETTERS', SIZE);
  const roomBytes = Math.floor((maxDiskBytes ?? Infinity) / 8);
  if (givenBytes !== undefined && givenBytes > roomBytes) {
    reader.faults.push(
      `${PREFIX}MAX_DEAD_LETTERS is over an eighth of ${PREFIX}MAX_DISK: lower it, or unset it`,
    );
  }
  return { maxDiskBytes, maxDeadLetterBytes: givenBytes ?? Math.min(64 * 1024 ** 2, roomBytes) };
}

function findConflicts(settings: Settings): string[] {
  const conflicts: string[] = [];
  if ((settings.cqlUsername === undefined) !== (settings.cqlPassword === undefined)) {
    conflicts.push(
      `${PREFIX}CQL_USERNAME and ${PREFIX}CQL_PASSWORD go together: set both or neither`,
    );
  }
  if (settings.cqlKeyspace === 'system' || settings.cqlKeyspace.startsWith('system_')) {
    conflicts.push(`${PREFIX}CQL_KEYSPACE names a keyspace of the database itself: choose another`);
  }
  if (settings.maxDiskBytes !== undefined && settings.cqlHosts.length > 0) {
    conflicts.push(
      `${PREFIX}MAX_DISK caps the bundled engine, and ${PREFIX}CQL_HOSTS starts none: unset it, and limit the cluster with ${PREFIX}RETENTION`,
    );
  }
  return conflicts;
}

/** Checks and reads the TIDEWELL_ names in `environment`. Throws a `SettingsError`. */
export function loadSettings(environment: Environment): Settings {
  const reader = new SettingsReader(environment);
  const mqttPort = reader.read('MQTT_PORT', PORT);
  const [urls, topics] = [reader.read('MQTT_URL', TEXT), reader.read('MQTT_TOPICS', TEXT)];
  const settings: Settings = {
    dataDir: resolve(reader.read('DATA_DIR', TEXT) ?? 'data'),
    host: reader.read('HOST', HOST) ?? '127.0.0.1',
    httpPort: reader.read('HTTP_PORT', PORT) ?? 8080,
    mqttPort: mqttPort ?? 1883,
    ingestHttpPort: reader.read('INGEST_HTTP_PORT', PORT),
    workerHttpPort: reader.read('WORKER_HTTP_PORT', PORT),
    redis: readRedisUrl(reader.read('REDIS_URL', TEXT), reader.faults),
    outside: readOutsideSettings(urls, topics, reader.faults),
    outsideOnly: (urls !== undefined && mqttPort === undefined) || undefined,
    mqttOrigins: reader.read('MQTT_ORIGINS', ORIGINS),
    cqlPort: reader.read('CQL_PORT', PORT) ?? CQL_PORT_DEFAULT,
    cqlListen: reader.read('CQL_LISTEN', IP_ADDRESS) ?? '127.0.0.1',
    engineMetricsPort: reader.read('ENGINE_METRICS_PORT', FIXED_PORT),
    cqlHosts: reader.read('CQL_HOSTS', CONTACT_POINTS) ?? [],
    cqlDatacenter: reader.read('CQL_DATACENTER', TEXT) ?? 'datacenter1',
    cqlKeyspace: reader.read('CQL_KEYSPACE', KEYSPACE) ?? 'tidewell',
    cqlUsername: reader.read('CQL_USERNAME', TEXT),
    cqlPassword: reader.read('CQL_PASSWORD', TEXT),
    cqlBucketMs: reader.read('CQL_BUCKET', BUCKET),
    retentionMs: reader.read('RETENTION', RETENTION),
    rollupRetentionMs: reader.read('ROLLUP_RETENTION', RETENTION),
    timezone: reader.read('TIMEZONE', ZONE),
    backfillAfterMs: reader.read('BACKFILL_AFTER', LATENESS),
    smtp: readSmtpSettings(
      reader.read('SMTP_URL', TEXT),
      reader.read('SMTP_FROM', TEXT),
      reader.faults,
    ),
    memoryBytes: reader.read('MEMORY', SIZE) ?? 128 * 1024 ** 2,
    maxSensors: reader.read('MAX_SENSORS', SENSOR_COUNT) ?? 1_000_000,
    ...readCaps(reader),
    worker: reader.read('WORKER', WORKER),
    logLevel: reader.read('LOG_LEVEL', oneOf(LOG_LEVELS)) ?? 'info',
  };
  if (reader.read('AUTH', oneOf(['on', 'off'])) === 'on') {
    reader.faults.push(
      `${PREFIX}AUTH is on, but access control is not available in this version: set it to off`,
    );
  }
  reader.refuseUnread();
  const faults = [...reader.faults, ...findConflicts(settings)];
  if (faults.length > 0) throw new SettingsError(faults.join('; '));
  return settings;
}

/** The process's environment, laid over the `.env` file of the current folder if there is one. */
export function readEnvironment(): Environment {
  let text = '';
  try {
    text = readFileSync('.env', 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A folder named .env is commonly a Python environment, and holds no settings.
    if (code !== 'ENOENT' && code !== 'EISDIR') {
      throw new SettingsError(`cannot read ${resolve('.env')} (${code}): fix its permissions`);
    }
  }
  return { ...dotenv.parse(text), ...process.env };
}
