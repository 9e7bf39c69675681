/** What the words in a header say about a column. */

const TIME_WORD =
  /time|date|datum|zeit|fecha|hora|heure|tijd|epoch|unix|stamp|last.(?:changed|updated)|(?<![a-z])(?:ts|utc|gmt|ora|tid|at)(?![a-z])|[时時][间間刻]|日[期付時]/i;
const PLAIN_TIME = /^(?:_time|ts|@?time ?stamp|time|date.?time|last.changed)$/i;
const UNIT = new RegExp(
  '^(?:[°º].{0,2}|deg(?:rees?)? ?[CF]?|[℃℉%‰]|% ?r[hf]|[CF]|pp[mbt]|rpm|psi|lu?x|dB[Am]?|pH|mph|' +
    'in(?:Hg)?|ft|min|h|[kMGmµμunchd]?(?:m[23²³]?|g|s|Ah?|V|VA|Wh?|Pa|bar|Hz|J|Nm?|K|[lL]|S|Ω|mol))' +
    '(?:/[\\w²³^/]{1,8})?$',
);
const BRACKETED = /^[([](.*)[)\]]$/;
/** `Temp (°C)`, `Temp [°C]`, and HOBO's `Temp, °C (LGR S/N: 1)`. */
const UNIT_IN_NAME = /, ([^\s,]+)(?: \(|$)|[([]([^()[\]]+)[)\]]$/;

export const isTimeName = (name: string | undefined): boolean => TIME_WORD.test(name ?? '');

/** How surely a column of this name holds the row's time: 2, 1 or 0. */
export function timeRank(name: string): number {
  return PLAIN_TIME.test(name) ? 2 : Number(isTimeName(name));
}

export const isUnit = (text: string): boolean => UNIT.test(text);
export const looksLikeUnit = (text: string): boolean => BRACKETED.test(text) || isUnit(text);

/** The unit that a cell of the unit row gives. */
export function unitInCell(text: string): string | undefined {
  const unit = (BRACKETED.exec(text)?.[1] ?? text).trim();
  return unit === '' || unit === '-' ? undefined : unit;
}

export function unitInName(name: string): string | undefined {
  const [, afterComma, inBrackets] = UNIT_IN_NAME.exec(name) ?? [];
  const unit = afterComma ?? inBrackets;
  return unit !== undefined && isUnit(unit) ? unit : undefined;
}

/** The column that an option names: exactly, in any letter case, or by its number from 1. */
export function columnNamed(names: readonly string[], wanted: string): number {
  const exact = names.indexOf(wanted);
  if (exact >= 0) return exact;
  const loose = names.findIndex((name) => name.toLowerCase() === wanted.trim().toLowerCase());
  if (loose >= 0 || !/^[1-9]\d*$/.test(wanted)) return loose;
  return Number(wanted) <= names.length ? Number(wanted) - 1 : -1;
}

const LISTED_NAMES_MAX = 12;

export function listed(names: readonly string[]): string {
  const shown = names.slice(0, LISTED_NAMES_MAX).map((name) => JSON.stringify(name.slice(0, 60)));
  return shown.join(', ') + (names.length > LISTED_NAMES_MAX ? ', …' : '');
}

/** A cell without the white space, the NULs and the byte order mark that may pad it. */
export function trimmed(cell: string): string {
  const text = cell.trim();
  if (text.charCodeAt(0) !== 0 && text.charCodeAt(text.length - 1) !== 0) return text;
  let [start, end] = [0, text.length];
  while (text[start] === '\0') start++;
  while (end > start && text[end - 1] === '\0') end--;
  return text.slice(start, end).trim();
}
