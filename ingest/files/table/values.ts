/**
 * Reads a column's cells as values. Most numbers show their decimal mark; 1.234 and 1,234 do not,
 * so a first reading of the file gathers evidence, and `settleMarks` then decides them.
 */
import { FileError, spelled } from '../../../services/imports.ts';
import type { Value } from '../../../services/reading.ts';
import { excerpt } from '../../decode/sample.ts';
import { isDate } from '../time/time-format.ts';
import { isTimeName, isUnit, trimmed } from './names.ts';

const [MINUS, POINT, COMMA, ZERO, NINE] = [45, 46, 44, 48, 57];
/** So many digits, divided by a power of ten, give the nearest double. */
const EXACT_DIGITS_MAX = 15;
const POWERS = Array.from({ length: EXACT_DIGITS_MAX + 1 }, (_, power) => Number(`1e${power}`));
const NUMBER_LENGTH_MAX = 400;
/** Less evidence than this, for each number in doubt, may be a stray cell. */
const EVIDENCE_SHARE_MIN = 0.05;

const GAP =
  /^(?:n\/?a|null|[+-]?(?:nan|inf|infinity)|#(?:n\/a|nv|div\/0!|value!|wert!|ref!|num!|null!|name\?)|)$/i;
/** These are text in a column of text. */
const GAP_AMONG_NUMBERS = /^(?:-{1,3}|[–—?]|none|n\.a\.)$/i;
const PLAIN = /^[+-]?(?=[.,]?\d)(\d*)(?:([.,])(\d*))?(e[+-]?\d+)?$/i;
/** Hexadecimal, such as the EUI 0080000012e00042, that happens to have one letter, an e. */
const CODE = /^0\d+e\d+$|^\d+e\d{4,}$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}([ '’,.])(?:\d\d\1)*\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?$/;
const NEGATIVE = /^\(([\d., ]+)\)$|^([\d., ]+)-$/;
const WITH_UNIT = /^([+-]?\d(?:[\d.,]*\d)?) ?([^\d\s.,].*)$/;

export type Mark = '.' | ',';
const otherThan = (mark: Mark): Mark => (mark === '.' ? ',' : '.');

class Evidence {
  /** Numbers in which it can only be the decimal mark. */
  sure = 0;
  /** Numbers in which it could part thousands, and the first of them. */
  doubtful = 0;
  example = '';
  /** Whether one of those has several digits before the mark. */
  hasTens = false;
  partsThousands = false;
}

export class ValueColumn {
  readonly name: string;
  readonly marks = { '.': new Evidence(), ',': new Evidence() };
  /** The unit that stood beside the last number. */
  unit: string | undefined;
  /** Whether it holds whole numbers such as 955, which next to 1.360 suggest thousands. */
  hasHundreds = false;
  #numbers = 0;
  #texts = 0;
  #firstText = '';
  #isNumeric = false;
  /** Whether it is named as a time, and its first text is one. */
  #isTime = false;
  readonly #decimal: Mark | undefined;

  constructor(name: string, decimal?: Mark) {
    this.name = name;
    this.#decimal = decimal;
    if (decimal) this.marks[otherThan(decimal)].partsThousands = true;
  }

  /** Undefined for a gap. */
  read(cell: string, line: number): Value | undefined {
    this.unit = undefined;
    const short = this.#shortNumber(cell, line);
    if (!Number.isNaN(short)) {
      this.#numbers++;
      return short;
    }
    const text = trimmed(cell);
    if (GAP.test(text)) return undefined;
    if (GAP_AMONG_NUMBERS.test(text)) return this.#isNumeric ? undefined : text;
    if (/^(?:true|false)$/i.test(text)) return text.length === 4;
    const number = text.length <= NUMBER_LENGTH_MAX ? this.#anyNumber(text, line) : undefined;
    if (number !== undefined) this.#numbers++;
    else if (this.#texts++ === 0) {
      this.#firstText = `${excerpt(text)} on line ${line}`;
      this.#isTime = isTimeName(this.name) && isDate(text);
    }
    return number ?? text;
  }

  /** Ends the first reading. Gives a note if text stands among its numbers, or it holds times. */
  settle(): string[] {
    this.#isNumeric = this.#numbers > this.#texts;
    if (this.#isTime && !this.#isNumeric) {
      return [
        `${excerpt(this.name)} holds times too, which are stored as text and date no reading; ` +
          'if other columns go by them, import those as a file of their own',
      ];
    }
    if (!this.#isNumeric || this.#texts === 0) return [];
    return [
      `${excerpt(this.name)} has text among its numbers, which is stored as text: ` +
        `${this.#texts} in all, first ${this.#firstText}`,
    ];
  }

  /** The usual cell, without a regular expression. NaN for any other. */
  #shortNumber(cell: string, line: number): number {
    const { length } = cell;
    if (length === 0) return NaN;
    const first = cell.charCodeAt(0) === MINUS ? 1 : 0;
    let digits = 0;
    let markAt = -1;
    for (let at = first; at < length; at++) {
      const code = cell.charCodeAt(at);
      if (code >= ZERO && code <= NINE) digits = digits * 10 + (code - ZERO);
      else if ((code === POINT || code === COMMA) && markAt < 0) markAt = at;
      else return NaN;
    }
    const count = length - first - (markAt < 0 ? 0 : 1);
    if (count === 0 || count > EXACT_DIGITS_MAX) return NaN;
    if (markAt < 0) {
      if (count === 3) this.hasHundreds = true;
      return first ? -digits : digits;
    }
    const mark = cell.charCodeAt(markAt) === POINT ? '.' : ',';
    const evidence = mark === '.' ? this.marks['.'] : this.marks[','];
    let places = length - markAt - 1;
    if (places === 3 && count > 3 && count <= 6 && cell.charCodeAt(first) !== ZERO) {
      if (evidence.doubtful++ === 0) evidence.example = `${cell} on line ${line}`;
      if (count > 4) evidence.hasTens = true;
      if (evidence.partsThousands) places = 0;
    } else if (!this.#takeAsDecimal(mark)) return NaN;
    return (first ? -digits : digits) / POWERS[places]!;
  }

  #takeAsDecimal(mark: Mark): boolean {
    if (this.#decimal !== undefined && mark !== this.#decimal) return false;
    (mark === '.' ? this.marks['.'] : this.marks[',']).sure++;
    return true;
  }

  #anyNumber(cell: string, line: number): number | bigint | undefined {
    const text = cell
      .replace(/[\uff0b-\uff19\u00a0\u2009\u202f]/g, (wide) => wide.normalize('NFKC'))
      .replace(/^[−–]|(?<=\de)−/gi, '-')
      .replace(NEGATIVE, '-$1$2');
    const bare = this.#bareNumber(text, line);
    if (bare !== undefined) return bare;
    const [, digits, unit] = WITH_UNIT.exec(text) ?? [];
    // A lone letter, as in 4F or 2A, is more likely part of a code.
    if (unit === undefined || !isUnit(unit) || /\d[a-z]$/i.test(text)) return undefined;
    const number = this.#bareNumber(digits!, line);
    if (number !== undefined) this.unit = unit;
    return number;
  }

  #bareNumber(text: string, line: number): number | bigint | undefined {
    const short = this.#shortNumber(text.replace(/^\+(?=\d)/, ''), line);
    if (!Number.isNaN(short)) return short;
    const plain = PLAIN.exec(text);
    if (!plain) return this.#groupedNumber(text);
    const [, , mark, , exponent] = plain;
    if (exponent && CODE.test(text)) return undefined;
    if (mark && !this.#takeAsDecimal(mark as Mark)) return undefined;
    const number = Number(text.replace(',', '.'));
    if (mark || exponent) return Number.isFinite(number) ? number : undefined;
    if (Number.isSafeInteger(number)) return number;
    const integer = BigInt(text);
    return BigInt.asIntN(64, integer) === integer ? integer : undefined;
  }

  #groupedNumber(text: string): number | undefined {
    const [, grouping, mark] = GROUPED.exec(text) ?? [];
    if (grouping === undefined) return undefined;
    // 192.168.100.200 is no number, unless the column shows that its points part thousands.
    if (grouping === '.' && !mark && !this.marks['.'].partsThousands) return undefined;
    const implied = mark ?? (grouping === ',' ? '.' : undefined);
    if (implied && !this.#takeAsDecimal(implied as Mark)) return undefined;
    return Number(text.replaceAll(grouping, '').replace(',', '.'));
  }
}

/** Whether the mark parts thousands in the column's doubtful numbers; undefined if nothing shows it. */
function partsThousands(column: ValueColumn, mark: Mark, sure: Record<Mark, number>) {
  const other = otherThan(mark);
  const [own, rival] = [column.marks[mark], column.marks[other]];
  const enough = own.doubtful * EVIDENCE_SHARE_MIN;
  if (own.sure > rival.sure) return false;
  if (rival.sure > own.sure) return own.sure === 0 && rival.sure >= enough ? true : undefined;
  // Nothing but 955 and 1,360 speaks against whatever the other columns do.
  const looksGrouped = column.hasHundreds && !own.hasTens;
  if (sure[mark] > 0 && sure[other] === 0) return looksGrouped ? undefined : false;
  return sure[mark] === 0 && sure[other] >= enough ? true : undefined;
}

/** Decides the numbers in doubt from the other numbers of their column, or else of the file. */
export function settleMarks(columns: readonly ValueColumn[], separator: string): [Mark, string[]] {
  const total = (mark: Mark) => columns.reduce((sum, { marks }) => sum + marks[mark].sure, 0);
  const sure = { '.': total('.'), ',': total(',') };
  const usual: Mark = separator === ';' && sure['.'] === 0 ? ',' : '.';
  let decimal: Mark = sure[','] > sure['.'] ? ',' : '.';
  const notes: string[] = [];
  for (const column of columns) {
    for (const mark of ['.', ','] as const) {
      const evidence = column.marks[mark];
      if (evidence.doubtful === 0) continue;
      const known = partsThousands(column, mark, sure);
      evidence.partsThousands = known ?? false;
      if (known !== undefined || (mark === '.' && separator === ',')) continue;
      const doubt = `${evidence.example} in ${excerpt(column.name)} could have decimals or thousands`;
      const remedy = `${spelled('decimal', 'point')} or ${spelled('decimal', 'comma')}`;
      if (column.hasHundreds || (mark === ',' && usual !== ',')) {
        throw new FileError(`${doubt}; name the decimal mark with ${remedy}`, 'decimal');
      }
      if (sure['.'] + sure[','] === 0) decimal = mark;
      notes.push(`${doubt}, and is read with decimals; to choose, pass ${remedy}`);
    }
  }
  return [decimal, notes];
}
