/** A credential as its form holds it, and the requests that it becomes. */
import type { Credential, Kind } from './types.ts';

/** `new-token` is made by Tidewell. `own-token` is one that its holder already has. */
export type Way = 'new-token' | 'own-token' | 'password' | 'certificate';

export interface Draft {
  name: string;
  kind: Kind;
  way: Way;
  username: string;
  /** The password, or the token that is given. When editing, empty keeps the old one. */
  secret: string;
  certificateName: string;
  /** One pattern on each line. */
  topics: string;
  devices: string;
  site: string;
}

export const NEW_DRAFT: Draft = {
  ...{ name: '', kind: 'device', way: 'new-token' },
  ...{ username: '', secret: '', certificateName: '', topics: '', devices: '', site: '' },
};

const lines = (text: string): string[] =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
const unlessEmpty = <T extends { length: number }>(value: T): T | undefined =>
  value.length > 0 ? value : undefined;

export function toDraft(credential: Credential): Draft {
  const { name, kind, proof, topics, devices } = credential;
  return {
    ...{ name, kind, way: proof === 'token' ? 'own-token' : proof, secret: '' },
    username: credential.username ?? '',
    certificateName: credential.certificateName ?? '',
    topics: topics.join('\n'),
    // Left empty, they go on following the topics.
    devices: devices.join('\n') === topics.join('\n') ? '' : devices.join('\n'),
    site: credential.site ?? '',
  };
}

/** A password is taken as it is typed: its spaces may count. */
function secretOf({ way, secret }: Draft): object {
  if (way === 'password') return { password: unlessEmpty(secret) };
  return way === 'own-token' ? { token: unlessEmpty(secret.trim()) } : {};
}

export function toCreation(draft: Draft): object {
  const { kind, way } = draft;
  return {
    kind,
    name: draft.name.trim(),
    ...secretOf(draft),
    ...(way === 'password' && { username: draft.username }),
    ...(way === 'certificate' && { certificateName: draft.certificateName.trim() }),
    ...(kind === 'device' && {
      topics: unlessEmpty(lines(draft.topics)),
      devices: unlessEmpty(lines(draft.devices)),
    }),
    ...(kind === 'site' && { site: unlessEmpty(draft.site.trim()) }),
  };
}

/** Only what differs, since a change of rights closes the credential's connections. */
export function toChanges(draft: Draft, saved: Credential): object {
  const changed = <T>(now: T, before: T): T | undefined =>
    JSON.stringify(now) === JSON.stringify(before) ? undefined : now;
  const topics = lines(draft.topics);
  const rights = { topics, devices: unlessEmpty(lines(draft.devices)) ?? topics };
  return {
    name: changed(draft.name.trim(), saved.name),
    ...secretOf(draft),
    ...(saved.kind === 'device' &&
      changed(rights, { topics: saved.topics, devices: saved.devices })),
  };
}
