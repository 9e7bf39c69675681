/** The one place that decides who may connect, publish and subscribe. */

/** What one connected client may do. Both are asked often, and so must be cheap. */
export interface Permit {
  /** Asked for every message, and for the will at CONNECT. */
  mayPublish(topic: string): boolean;
  /** The filter is as it was sent, with any `$share/GROUP/`. */
  maySubscribe(filter: string): boolean;
}

export interface Applicant {
  readonly clientId: string;
  readonly username: string | undefined;
  /** Valid only during the call. */
  readonly password: Buffer | undefined;
  readonly address: string | undefined;
}

/** Undefined refuses the client as not authorised. */
export type Access = (applicant: Applicant) => Permit | undefined;

const DOLLAR = 0x24;

/** `$SYS` is the broker's own, apart from where Mosquitto's bridges report their state. */
export function isReserved(topic: string): boolean {
  return (
    topic.charCodeAt(0) === DOLLAR &&
    /^\$SYS(\/|$)/.test(topic) &&
    !/^\$SYS\/broker\/connection\/[^/]+\/state$/.test(topic)
  );
}

const EVERYTHING: Permit = { mayPublish: (topic) => !isReserved(topic), maySubscribe: () => true };

export const OPEN_ACCESS: Access = () => EVERYTHING;
