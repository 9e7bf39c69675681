/**
 * The coverage-guided search for TypeScript targets. It keeps each input that takes a new branch, or
 * an old one a new number of times. It runs as a worker, so that a hang or a flood of memory is
 * caught from outside, where the input of the moment can be read.
 */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { createMutator } from './mutate.js';

const { targetUrl, projectDir, corpusDir, file, seconds, seed, counters, words } = workerData;
/** `progress` is the number of runs and the length of the input in `current`. */
const { progress, current } = workerData;

const hits = (globalThis.branchHits = new Uint32Array(counters));
/** For each branch, a bit for each power of two that its count has had. */
const seen = new Uint32Array(counters);
const target = await import(targetUrl);

async function isNew(input) {
  current.set(input);
  progress.set([progress[0] + 1, input.length]);
  hits.fill(0);
  await target.fuzz(Buffer.from(input));
  let found = false;
  for (let branch = 0; branch < counters; branch++) {
    const bit = hits[branch] && 1 << Math.min(31 - Math.clz32(hits[branch]), 7);
    found ||= (seen[branch] & bit) !== bit;
    seen[branch] |= bit;
  }
  return found;
}

async function search() {
  const saved = readdirSync(corpusDir).map((name) => readFileSync(join(corpusDir, name)));
  const corpus = [];
  for (const input of [...target.seeds(projectDir), ...saved.sort((a, b) => a.length - b.length)]) {
    if (await isNew(input.subarray(0, current.length))) corpus.push(input);
  }
  const mutate = createMutator(seed, words);
  for (const endMs = performance.now() + 1000 * seconds; performance.now() < endMs;) {
    const input = mutate(corpus).subarray(0, current.length);
    if (!(await isNew(input))) continue;
    corpus.push(input);
    writeFileSync(join(corpusDir, createHash('sha1').update(input).digest('hex')), input);
  }
}

await (file ? isNew(readFileSync(file)) : search());
parentPort.postMessage(
  `${progress[0]} runs took ${seen.filter(Boolean).length} of ${counters} branches`,
);
