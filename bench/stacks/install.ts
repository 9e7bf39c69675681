/** Finds or builds the peers: Mosquitto from the system, the others from their Go modules. */
import { spawnSync } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { BenchError } from '../error.ts';
import { Program } from '../program.ts';

export interface Peer {
  readonly path: string;
  /** Its name and version. */
  readonly title: string;
}

interface GoProgram {
  readonly title: string;
  readonly file: string;
  readonly module: string;
  readonly version: string;
  readonly main: string;
  readonly tags: string;
  /** Whether it is at its best with C code linked in. */
  readonly cgo: boolean;
}

export const VICTORIA_METRICS: GoProgram = {
  title: 'VictoriaMetrics',
  file: 'victoria-metrics',
  module: 'github.com/VictoriaMetrics/VictoriaMetrics',
  version: '1.151.0',
  main: './app/victoria-metrics',
  tags: '',
  // Without it, a weaker zstd is used and the data takes half as much room again.
  cgo: true,
};

export const TELEGRAF: GoProgram = {
  title: 'Telegraf',
  file: 'telegraf',
  module: 'github.com/influxdata/telegraf',
  version: '1.37.0',
  main: './cmd/telegraf',
  tags: 'custom,inputs.mqtt_consumer,outputs.influxdb,parsers.json,serializers.influx',
  cgo: false,
};

/** Debian puts the broker in a folder that is not on an ordinary user's PATH. */
export function findMosquitto(folders = [...searchPath(), '/usr/sbin', '/usr/local/sbin']): Peer {
  const path = folders.map((folder) => join(folder, 'mosquitto')).find(existsSync);
  if (!path) {
    throw new BenchError(
      'Mosquitto is missing; install it (on Debian: apt-get install mosquitto) and run this again',
    );
  }
  const help = spawnSync(path, ['-h'], { encoding: 'utf8' }).stdout;
  return { path, title: `Mosquitto ${/version (\S+)/.exec(help)?.[1] ?? ''}`.trim() };
}

/** Builds the program the first time. Go checks each module against its checksum database. */
export async function installGoProgram(program: GoProgram, cacheDir: string): Promise<Peer> {
  const title = `${program.title} ${program.version}`;
  const path = join(cacheDir, `${program.file}-v${program.version}`);
  if (existsSync(path)) return { path, title };
  if (spawnSync('go', ['version']).error) {
    throw new BenchError(
      `Go is missing, and is needed once to build ${title}; install it from https://go.dev/dl`,
    );
  }
  console.error(`Building ${title} into ${cacheDir}; this takes a few minutes, once.`);
  // `go install` refuses modules with replace directives, so the build runs in the module's folder.
  const module = `${program.module}@v${program.version}`;
  await go(['mod', 'download', module], cacheDir);
  const source = await go(['list', '-m', '-f', '{{.Dir}}', module], cacheDir);
  const partial = `${path}.${process.pid}.partial`;
  const flags = ['-mod=readonly', '-buildvcs=false', `-tags=${program.tags}`, '-o', partial];
  await go(['build', ...flags, program.main], source, { CGO_ENABLED: program.cgo ? '1' : '0' });
  renameSync(partial, path);
  return { path, title };
}

/** Resolves to the last line of output that is not one of Go's own notes. */
async function go(args: string[], cwd: string, env: NodeJS.ProcessEnv = {}): Promise<string> {
  let answer = '';
  await new Program('go', args, {
    name: `go ${args.join(' ')}`,
    cwd,
    env: { ...process.env, ...env, GOWORK: 'off' },
    onLine: (line) => (answer = line.startsWith('go: ') ? answer : line),
  }).succeeded();
  return answer;
}

function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '');
}
