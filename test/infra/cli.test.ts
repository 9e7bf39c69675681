import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startEngine } from '../support/engine.ts';
import { PROJECT_DIR, tempFolder } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { freePort, holdPort } from '../support/ports.ts';
import { launchTidewell, type Env } from '../support/tidewell.ts';

/** Runs a command that must fail with one line, and gives that line. */
async function failureOf(args: string[], env: Env = {}, cwd?: string): Promise<string> {
  const program = launchTidewell(args, env, cwd ? { cwd } : {});
  onTestFinished(async () => void (await program.signal('SIGKILL')));
  const exit = await program.exited;
  expect(exit).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^tidewell: .+\n$/),
  });
  return exit.stderr;
}

async function heldPort(): Promise<number> {
  const { port, release } = await holdPort();
  onTestFinished(release);
  return port;
}

describe('the command line', () => {
  test('--version prints the version of the package', async () => {
    const { version } = JSON.parse(readFileSync(join(PROJECT_DIR, 'package.json'), 'utf8'));
    expect(await launchTidewell(['--version']).exited).toMatchObject({
      code: 0,
      stdout: `${version}\n`,
    });
  });

  test('--help lists the commands, even with a bad setting', async () => {
    const { code, stdout } = await launchTidewell(['--help'], { TIDEWELL_HTTP_PORT: 'x' }).exited;
    expect(code).toBe(0);
    for (const name of ['start', 'engine', 'ingest', 'api', 'worker', 'simulate', 'compact']) {
      expect(stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
    }
  });

  test.each([
    ['start', '--demo'],
    ['simulate', '--devices'],
  ])('%s --help lists its flags', async (command, flag) => {
    expect(await launchTidewell([command, '--help']).exited).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(flag),
    });
  });

  test.each([
    [[], 'no command given'],
    [['strat'], 'unknown command "strat"'],
    [['--verbose'], 'unknown flag "--verbose"'],
    [['start', '--port=80'], 'unknown flag "--port=80"'],
    [['api', '--demo'], 'unknown flag "--demo"'],
    [['compact', 'constructor'], 'unknown argument "constructor"'],
  ])('%j is refused with %s', async (args, message) => {
    expect(await failureOf(args)).toContain(message);
  });
});

describe('a start that cannot succeed names cause and remedy', () => {
  test('a bad setting in .env', async () => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, '.env'), 'TIDEWELL_RETENSION=90d\n');
    expect(await failureOf(['start'], {}, cwd)).toContain('did you mean TIDEWELL_RETENTION?');
  });

  test.each([
    ['start', 'HTTP'],
    ['start', 'MQTT'],
    ['start', 'CQL'],
    ['engine', 'CQL'],
    ['ingest', 'MQTT'],
    ['api', 'HTTP'],
  ])('%s with the %s port in use', async (command, protocol) => {
    const port = await heldPort();
    const setting = `TIDEWELL_${protocol}_PORT`;
    expect(await failureOf([command], { [setting]: `${port}` })).toMatch(
      new RegExp(`${protocol} port ${port} is already in use.*set ${setting}`),
    );
  });

  test('one port given twice', async () => {
    const port = `${await freePort()}`;
    expect(
      await failureOf(['start'], { TIDEWELL_HTTP_PORT: port, TIDEWELL_MQTT_PORT: port }),
    ).toContain(`TIDEWELL_HTTP_PORT and TIDEWELL_MQTT_PORT are both ${port}`);
  });

  test('a data folder that another instance holds, which is left unharmed', async () => {
    const first = await startForTest();
    const line = await failureOf(['start'], { TIDEWELL_DATA_DIR: first.dataDir });
    expect(line).toContain(first.dataDir);
    expect(line).toMatch(/is locked by another Tidewell.*set TIDEWELL_DATA_DIR/);
    expect((await fetch(`${first.httpUrl}/readyz`)).status).toBe(200);
  });

  test('a data folder that cannot be written', async () => {
    // Permissions would not stop root; a file in the way stops everyone.
    const file = join(tempFolder(), 'file');
    writeFileSync(file, '');
    const line = await failureOf(['start'], { TIDEWELL_DATA_DIR: join(file, 'data') });
    expect(line).toContain(`cannot write to the data folder ${file}/data`);
    expect(line).toContain('set TIDEWELL_DATA_DIR');
  });

  test('a data folder that the engine cannot open', async () => {
    const first = await startForTest();
    await first.stop();
    damageFiles(join(first.dataDir, 'engine'));
    const line = await failureOf(['start'], { TIDEWELL_DATA_DIR: first.dataDir });
    expect(line).toMatch(/the engine could not start \(.{10,}\): check/);
  });

  test('a cluster that refuses connections', async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const line = await failureOf(['start'], { TIDEWELL_CQL_HOSTS: host });
    expect(line).toContain(host);
    expect(line).toContain('TIDEWELL_CQL_HOSTS');
  });

  test('a cluster that never answers', async () => {
    const host = `127.0.0.1:${await heldPort()}`;
    expect(await failureOf(['start'], { TIDEWELL_CQL_HOSTS: host })).toContain(host);
  });

  test('a wrong data centre', async () => {
    const engine = await startEngine();
    onTestFinished(engine.kill);
    const env = { TIDEWELL_CQL_HOSTS: `127.0.0.1:${engine.port}`, TIDEWELL_CQL_DATACENTER: 'moon' };
    const line = await failureOf(['start'], env);
    for (const word of ['moon', 'datacenter1', 'TIDEWELL_CQL_DATACENTER'])
      expect(line).toContain(word);
  });

  test.each(['ingest', 'api', 'compact'])('%s with no engine running', async (command) => {
    const port = await freePort();
    const line = await failureOf([command], { TIDEWELL_CQL_PORT: `${port}` });
    expect(line).toContain(`no engine answers on 127.0.0.1:${port}`);
    expect(line).toContain('tidewell engine');
  });
});

function damageFiles(folder: string): void {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) writeFileSync(join(entry.parentPath, entry.name), 'not what was written');
  }
}
