import { expect, test } from 'vitest';
import { suggestPaths } from '../../dashboards/src/views/data-in/mapping-draft.ts';

test('a suggested path spells quotes and backslashes as a rule must', () => {
  const payload = JSON.stringify({ plain: 1, "operator's": 2, 'a\\b': 3 });
  expect(suggestPaths(payload, '')).toEqual([
    '$.plain',
    String.raw`$['operator\'s']`,
    String.raw`$['a\\b']`,
  ]);
});
