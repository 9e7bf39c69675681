/** Puts the engine's account of damage, which is in tables and keys, into the user's terms. */
import { formatId } from '../services/store/keys.ts';
import type { Mending } from '../services/store/mend.ts';
import type { SensorName } from '../services/store/store.ts';

/** Null means unknown. Times are inclusive. */
export interface Loss {
  /** As `keyspace.table`. */
  readonly table: string | null;
  /** Each column of the partition key, in hex. */
  readonly key: readonly string[] | null;
  readonly fromMs: number | null;
  readonly toMs: number | null;
  /** Whether it was deletions, and not rows. */
  readonly deletions: boolean;
}

export interface Damage {
  readonly file: string;
  readonly offset: number;
  readonly what: string;
  /** Where `--repair` has put it. */
  readonly setAside: string | null;
  readonly lost: readonly Loss[];
}

const CONTENTS = new Map([
  ['buckets', 'a part of the index of readings'],
  ['dead_letters', 'dead letters'],
  ['devices', "devices' tags and last-seen times"],
  ['sensors', "sensors' names and units"],
]);

const idText = (hex: string): string => formatId(Buffer.from(hex, 'hex'));

/** The id, in hex, of the sensor whose readings a loss is of. */
export function sensorIdOf({ table, key }: Loss, keyspace: string): string | undefined {
  return table === `${keyspace}.readings` ? key?.[0] : undefined;
}

function describeTimes({ fromMs, toMs }: Loss): string {
  const [from, to] = [fromMs, toMs].map((ms) => new Date(ms ?? NaN).toJSON() as string | null);
  return (from ? ` from ${from}` : '') + (to ? ` to ${to}` : '');
}

function describeContent(loss: Loss, keyspace: string, names: Map<string, SensorName>): string {
  const id = sensorIdOf(loss, keyspace);
  if (id !== undefined) {
    const name = names.get(id);
    if (!name) return `readings of the sensor with id ${idText(id)}`;
    return `readings of device ${JSON.stringify(name.device)}, sensor ${JSON.stringify(name.sensor)}`;
  }
  if (loss.table === null) return 'data of tables that can no longer be told';
  if (loss.table === `${keyspace}.readings`)
    return 'readings of sensors that can no longer be told';
  const [inKeyspace, table = ''] = loss.table.split('.');
  return (inKeyspace === keyspace && CONTENTS.get(table)) || `rows of the table ${loss.table}`;
}

export function describeDamage(
  { file, offset, what, setAside, lost }: Damage,
  keyspace: string,
  names = new Map<string, SensorName>(),
): string[] {
  const losses = lost.map((loss) => {
    const content = describeContent(loss, keyspace, names) + describeTimes(loss);
    return loss.deletions ? `deletions of ${content}, which may be back` : content;
  });
  return [
    `${file} is damaged at offset ${offset}: ${what}`,
    ...(setAside === null ? [] : [`  set aside as ${setAside}`]),
    ...[...new Set(losses)].map((loss) => `  lost: ${loss}`),
  ];
}

export function describeMending({ indexRows, deviceRows, namelessIds }: Mending): string[] {
  const lines: string[] = [];
  if (indexRows > 0) lines.push(`rebuilt ${indexRows} rows of the index of readings`);
  if (deviceRows > 0) lines.push(`listed ${deviceRows} devices again, without their tags`);
  if (namelessIds.length > 0) {
    lines.push(
      `${namelessIds.length} sensors have their readings but no name; each is back, with its history, at its next reading:`,
    );
    for (const id of namelessIds) lines.push(`  ${idText(id)}`);
  }
  return lines;
}
