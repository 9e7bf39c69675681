/** `npm run fuzz -- TARGET [SECONDS | FILE]`: fuzzes one target, or replays one input. */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { projectPath } from '../../infra/setup/project.js';
import { prepareServices } from '../../infra/setup/services.js';

const WORK_DIR = projectPath('engine/target/fuzz');
const INPUT_BYTES_MAX = 4096;
const INPUT_SECONDS_MAX = 60;
const MEMORY_MIB_MAX = 2048;

const namesIn = (folder) =>
  readdirSync(projectPath(folder)).map((file) => file.replace(/\.\w+$/, '').replace('_', '-'));

/** The engine forbids unsafe code, so a sanitizer would only slow it down. */
function fuzzRust({ name, corpusDir, findPrefix, file, seconds }) {
  const args = [
    ...['+nightly', 'fuzz', 'run', '--dev', '--sanitizer', 'none', '--fuzz-dir', 'engine/fuzz'],
    ...['--target-dir', WORK_DIR, name, file ?? corpusDir, '--', `-max_total_time=${seconds}`],
    ...[
      `-max_len=${INPUT_BYTES_MAX}`,
      `-timeout=${INPUT_SECONDS_MAX}`,
      '-len_control=0',
      '-print_final_stats=1',
    ],
    ...[`-rss_limit_mb=${MEMORY_MIB_MAX}`, `-artifact_prefix=${findPrefix}`],
  ];
  const { status, error } = spawnSync('cargo', args, { cwd: projectPath(), stdio: 'inherit' });
  if (error) console.error(`fuzz: cannot run cargo (${error.message}); see docs/fuzzing.md`);
  return status ?? 1;
}

async function fuzzTypeScript({ name, findPrefix, ...extent }) {
  await prepareServices(new AbortController().signal, { tools: true, compiled: false });
  const { instrument } = await import('./instrument.js');
  const [entry, outDir] = [`test/fuzz/targets/${name}`, join(WORK_DIR, name)];
  const seed = Number(process.env.FUZZ_SEED ?? Date.now() % 2 ** 31);
  const progress = new Uint32Array(new SharedArrayBuffer(8));
  const current = new Uint8Array(new SharedArrayBuffer(INPUT_BYTES_MAX));
  const workerData = {
    ...{ ...extent, seed, progress, current, projectDir: projectPath() },
    ...instrument(projectPath(`${entry}.ts`), outDir),
    targetUrl: pathToFileURL(join(outDir, `${entry}.js`)).href,
  };
  const resourceLimits = { maxOldGenerationSizeMb: MEMORY_MIB_MAX };
  const worker = new Worker(new URL('search.js', import.meta.url), { workerData, resourceLimits });
  let runs = -1;
  setInterval(() => {
    if (progress[0] === runs) worker.emit('error', new Error('an input has hung'));
    runs = progress[0];
  }, 1000 * INPUT_SECONDS_MAX);
  try {
    console.log(`${name}, FUZZ_SEED=${seed}: ${await once(worker, 'message')}, and found nothing`);
    return 0;
  } catch (error) {
    const find = `${findPrefix}${seed}-${progress[0]}`;
    writeFileSync(find, current.subarray(0, progress[1]));
    console.error(error, `\n${name}, FUZZ_SEED=${seed}: the input is in ${find}`);
    return 1;
  }
}

const [name = '', extent = '600'] = process.argv.slice(2);
const [rust, typeScript] = [namesIn('engine/fuzz/targets'), namesIn('test/fuzz/targets')];
const isTime = /^[1-9]\d*$/.test(extent);
if (![...rust, ...typeScript].includes(name) || !(isTime || existsSync(extent))) {
  console.error(`usage: npm run fuzz -- ${[...rust, ...typeScript].join('|')} [SECONDS | FILE]`);
  process.exit(1);
}
const [corpusDir, findsDir] = [join(WORK_DIR, 'corpus', name), join(WORK_DIR, 'finds')];
for (const folder of [corpusDir, findsDir]) mkdirSync(folder, { recursive: true });
const [seconds, file] = isTime ? [Number(extent)] : [0, resolve(extent)];
const fuzz = rust.includes(name) ? fuzzRust : fuzzTypeScript;
process.exit(
  await fuzz({ name, corpusDir, findPrefix: join(findsDir, `${name}-`), file, seconds }),
);
