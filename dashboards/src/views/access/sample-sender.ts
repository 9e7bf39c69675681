/** A sender that a credential lets in, for the examples of its use. */
import type { Sender } from '../../api/ways-in.ts';
import type { Credential } from './types.ts';

const SAMPLE_ID = 'device-1';
const THINGSBOARD_TOPIC = 'v1/devices/me/telemetry';

/** A topic and a log-in with which the credential can publish. Secrets that we never saw are named. */
export function sampleSender(credential: Credential): Sender {
  const { proof, topics, devices, username, certificateName, token } = credential;
  const values = new Map([
    ['{clientId}', SAMPLE_ID],
    ['{username}', username ?? SAMPLE_ID],
    ['{certificateName}', certificateName === '*' ? 'CERTIFICATE_NAME' : (certificateName ?? '')],
    ['+', 'a'],
  ]);
  // A last `#` also matches its parent level, which makes the shortest name.
  const sample = (pattern: string): string =>
    pattern
      .split('/')
      .filter((level) => level !== '#')
      .map((level) => values.get(level) ?? level)
      .join('/') || SAMPLE_ID;
  const covers = (pattern: string, name: string): boolean => {
    const [wanted, levels] = [pattern.split('/'), name.split('/')];
    const fixed = wanted.at(-1) === '#' ? wanted.slice(0, -1) : wanted;
    const isLong =
      fixed === wanted ? levels.length === fixed.length : levels.length >= fixed.length;
    return isLong && fixed.every((it, at) => it === '+' || (values.get(it) ?? it) === levels[at]);
  };
  // A JSON object's device is its topic, so the topic has to suit both lists.
  const suitsBoth = [...topics, ...devices]
    .map(sample)
    .find((name) => [topics, devices].every((list) => list.some((it) => covers(it, name))));
  const isThingsBoard = topics.some((it) => it.startsWith('v1/') && covers(it, THINGSBOARD_TOPIC));
  const logIn = {
    token: isThingsBoard
      ? { username: token ?? 'TOKEN' }
      : { username: 'device', password: token ?? 'TOKEN' },
    password: { username: username ?? '', password: 'PASSWORD' },
    certificate: { hasCertificate: true },
  }[proof];
  return {
    topic: isThingsBoard ? THINGSBOARD_TOPIC : (suitsBoth ?? sample(topics[0] ?? '#')),
    clientId: [...topics, ...devices].join().includes('{clientId}') ? SAMPLE_ID : undefined,
    ...logIn,
  };
}
