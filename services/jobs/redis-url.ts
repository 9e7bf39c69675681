/** Reads TIDEWELL_REDIS_URL. No message from here quotes it, since it may hold a password. */

export interface RedisAddress {
  /** Scheme, host and port: all of the URL that may be shown. */
  readonly name: string;
  readonly host: string;
  readonly port: number;
  readonly db: number;
  readonly isTls: boolean;
  readonly username: string | undefined;
  readonly password: string | undefined;
}

const PORT_DEFAULT = 6379;
/** Credentials run up to the last @, since people paste passwords with /, ? and # as they are. */
const URL_PARTS =
  /^(?:redis|valkey)(s?):\/\/(?:([^:]*)(?::(.*))?@)?([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?(?:\/(\d{0,5}))?$/is;

/** Undefined if there is none. Adds what is wrong to `faults`. */
export function readRedisUrl(text: string | undefined, faults: string[]): RedisAddress | undefined {
  if (text === undefined) return undefined;
  const [, tls, user, secret, host, port = PORT_DEFAULT, db] = URL_PARTS.exec(text.trim()) ?? [];
  if (host === undefined || !(+port >= 1 && +port <= 65_535)) {
    faults.push(
      'TIDEWELL_REDIS_URL is no Redis URL: write it as redis://host:6379 or rediss://user:password@host:6379/0',
    );
    return undefined;
  }
  try {
    // As for redis-cli, a lone word before the @ is the password.
    const credentials = secret === undefined ? [undefined, user] : [user, secret];
    const [username, password] = credentials.map((it) => (it ? decodeURIComponent(it) : undefined));
    return {
      name: `redis${tls ? 's' : ''}://${host}:${+port}`,
      ...{ host: host.replace(/^\[|\]$/g, ''), port: +port, db: Number(db || 0), isTls: !!tls },
      ...{ username, password },
    };
  } catch {
    faults.push('TIDEWELL_REDIS_URL has a % in its user name or password: write it as %25');
    return undefined;
  }
}
