import { expect, test } from 'vitest';
import { formatId, newSensorId, shelfOf } from '../../services/store/keys.ts';

// Stored data depends on these. The expected values come from Python's uuid5 and a separate FNV-1a.
test('ids and shelves never change', () => {
  expect(formatId(newSensorId('plant/öven', 'temp'))).toBe('6c9efc8d-2b51-5eba-85b8-a8e96bfadb61');
  expect(['plant/öven', 'a', ''].map((device) => shelfOf(device, 16))).toEqual([7, 12, 12]);
});

test('no two ways to split a name share an id', () => {
  const ids = ['a/b', 'a:b', 'a\0b', '1:a1:b'].flatMap((name) =>
    Array.from({ length: name.length + 1 }, (_, at) =>
      formatId(newSensorId(name.slice(0, at), name.slice(at))),
    ),
  );
  expect(new Set(ids).size).toBe(ids.length);
});
