/** The names of months, in the languages whose spreadsheets write them in Latin letters. */

const ENGLISH =
  'january february march april may june july august september october november december';
const OTHER_LANGUAGES = ['de', 'de-AT', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da', 'nb', 'pl', 'tr'];
const NAME_LENGTH_MIN = 3;

type Names = readonly (readonly [name: string, month: number])[];

const english: Names = ENGLISH.split(' ').map((name, index) => [name, index + 1]);
let others: Names | undefined;

function otherNames(): Names {
  const names = OTHER_LANGUAGES.flatMap((language) => {
    const format = new Intl.DateTimeFormat(language, { month: 'long', timeZone: 'UTC' });
    return english.map(([, month]) => {
      return [format.format(Date.UTC(2000, month - 1)).toLowerCase(), month] as const;
    });
  });
  // Windows shortens März in a way of its own.
  return [...names, ['mrz', 3], ['mrt', 3]];
}

function lookUp(start: string, names: Names): number | undefined {
  const matches = names.filter(([name]) => name.startsWith(start));
  const month = matches[0]?.[1];
  return matches.every(([, other]) => other === month) ? month : undefined;
}

/** From 1 to 12, for a month's name or a start of it that fits no other. */
export function monthOf(name: string): number | undefined {
  if (name.length < NAME_LENGTH_MIN) return undefined;
  const start = name.toLowerCase();
  return lookUp(start, english) ?? lookUp(start, (others ??= otherNames()));
}
