/** The set-up scripts, with the real npm, tsc and cargo, on a miniature clone that builds quickly. */
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { PROJECT_DIR, tempFolder } from '../support/folders.ts';
import { childrenOf, isRunning, launch } from '../support/program.ts';

const { scripts, engines } = JSON.parse(readFileSync(join(PROJECT_DIR, 'package.json'), 'utf8'));

const cli = (word: string) => `
  export async function runCommand([name]: string[], { stop, prepareEngine }: any) {
    if (name === 'start') await prepareEngine(stop.signal);
    console.log('${word}', name);
    return 0;
  }`;

const manifest = (rustVersion: string) =>
  `[package]\nname = "tidewell-engine"\nedition = "2021"\nrust-version = "${rustVersion}"\n`;

function write(clone: string, files: Record<string, string | object>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(clone, path)), { recursive: true });
    writeFileSync(
      join(clone, path),
      typeof content === 'string' ? content : JSON.stringify(content),
    );
  }
}

function freshClone(tools = ['typescript']): string {
  const clone = join(tempFolder(), 'a clone');
  cpSync(join(PROJECT_DIR, 'infra/setup'), join(clone, 'infra/setup'), { recursive: true });
  const devDependencies = Object.fromEntries(
    tools.map((name) => [name, `file:${join(PROJECT_DIR, 'node_modules', name)}`]),
  );
  const compilerOptions = { module: 'nodenext', rootDir: '.', outDir: 'dist' };
  write(clone, {
    'package.json': { name: 'miniature', type: 'module', scripts, engines, devDependencies },
    'tsconfig.json': { compilerOptions, include: ['infra'] },
    'infra/cli.ts': cli('ran'),
    'engine/Cargo.toml': manifest('1.70'),
    'engine/Cargo.lock': 'version = 3\n[[package]]\nname = "tidewell-engine"\nversion = "0.0.0"\n',
    'engine/src/main.rs': 'fn main() { print!("one") }',
  });
  execFileSync('npm', ['install', '--package-lock-only', '--offline'], { cwd: clone });
  return clone;
}

const npm = (clone: string, script: string, env = {}) =>
  launch('npm', ['run', '--silent', script], { cwd: clone, env: { ...process.env, ...env } });

const engineOutput = (clone: string) =>
  execFileSync(join(clone, 'engine/target/release/tidewell-engine'), { encoding: 'utf8' });

/** A PATH on which there is Node, npm and a shell, and no Rust. */
function pathWithoutRust(): string {
  const folder = tempFolder();
  for (const name of ['node', 'npm', 'sh']) {
    const path = execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();
    symlinkSync(path, join(folder, name));
  }
  return folder;
}

const steps = (stderr: string) =>
  stderr.match(/(?<=^setup: )(installing|compiling|bundling|building)/gm) ?? [];

describe('set-up', { timeout: 180_000 }, () => {
  test('does what is missing or stale, and only that', async () => {
    const clone = freshClone();
    const start = () => npm(clone, 'start', { NODE_ENV: 'production' }).exited;

    const first = await start();
    expect(first).toMatchObject({ code: 0, stdout: 'ran start\n' });
    expect(steps(first.stderr)).toEqual(['installing', 'compiling', 'building']);
    expect(first.stderr).toContain('Compiling tidewell-engine');
    expect(await start()).toMatchObject({ code: 0, stdout: 'ran start\n', stderr: '' });

    write(clone, { 'infra/cli.ts': cli('changed') });
    const second = await start();
    expect([second.stdout, steps(second.stderr)]).toEqual(['changed start\n', ['compiling']]);

    write(clone, { 'engine/src/main.rs': 'fn main() { print!("two") }' });
    expect(steps((await start()).stderr)).toEqual(['building']);
    expect(engineOutput(clone)).toBe('two');

    for (const path of ['node_modules', 'dist/infra', 'engine/target/release/tidewell-engine']) {
      rmSync(join(clone, path), { recursive: true });
    }
    expect(steps((await start()).stderr)).toEqual(['installing', 'compiling', 'building']);
  });

  test('bundles and compresses the web app when it is missing or stale', async () => {
    const clone = freshClone(['typescript', 'vite']);
    const config = { root: 'dashboards', build: { outDir: '../dist/web' } };
    write(clone, {
      'dashboards/vite.config.ts': `export default ${JSON.stringify(config)}`,
      'dashboards/index.html': 'one',
    });
    const run = async (command: string) => {
      const args = ['infra/setup/tidewell.js', command];
      return steps((await launch(process.execPath, args, { cwd: clone }).exited).stderr);
    };
    const page = () => `${gunzipSync(readFileSync(join(clone, 'dist/web/index.html.gz')))}`;

    expect(await run('simulate')).toEqual(['installing', 'compiling']);
    expect([await run('api'), page(), await run('api')]).toEqual([['bundling'], 'one', []]);
    write(clone, { 'dashboards/index.html': 'two' });
    expect([await run('api'), page()]).toEqual([['bundling'], 'two']);
    rmSync(join(clone, 'dist/web/index.html.gz'));
    expect([await run('api'), page()]).toEqual([['bundling'], 'two']);
  });

  test('does each step once when several commands start together', async () => {
    const clone = freshClone();
    const runs = await Promise.all(
      ['start', 'start', 'simulator'].map((s) => npm(clone, s).exited),
    );
    expect(runs.map(({ stdout }) => stdout)).toEqual([
      'ran start\n',
      'ran start\n',
      'ran simulate\n',
    ]);
    const done = runs.flatMap(({ stderr }) => steps(stderr));
    expect(done.sort()).toEqual(['building', 'compiling', 'installing']);
  });

  test('says when Rust is missing or too old, and asks for it only to build the engine', async () => {
    const clone = freshClone();
    const noRust = { PATH: pathWithoutRust(), CARGO_HOME: tempFolder() };
    expect(await npm(clone, 'simulator', noRust).exited).toMatchObject({ code: 0 });

    const missing = await npm(clone, 'start', noRust).exited;
    expect(missing.code).toBe(1);
    expect(missing.stderr).toMatch(/^tidewell: .*needs Rust 1\.70.*not found.*rustup\.rs.*\n$/);

    write(clone, { 'engine/Cargo.toml': manifest('1.999') });
    const old = await npm(clone, 'start').exited;
    expect(old.code).toBe(1);
    expect(old.stderr).toMatch(
      /^tidewell: .*needs Rust 1\.999.*this is 1\.\d+.*rustup update.*\n$/,
    );

    // Off the PATH, cargo is still found where rustup puts it.
    const CARGO_HOME = tempFolder();
    const cargo = execFileSync('sh', ['-c', 'command -v cargo || true'], {
      encoding: 'utf8',
    }).trim();
    symlinkSync(cargo ? dirname(cargo) : join(homedir(), '.cargo/bin'), join(CARGO_HOME, 'bin'));
    const offPath = await npm(clone, 'start', { ...noRust, CARGO_HOME }).exited;
    expect(offPath.stderr).toContain('needs Rust 1.999 or newer, and this is');
  });

  test('a build that fails, is stopped or is killed is taken up again by the next start', async () => {
    const clone = freshClone();
    write(clone, { 'engine/src/main.rs': 'not Rust' });
    const failed = await npm(clone, 'start').exited;
    expect(failed).toMatchObject({ code: 1, stdout: '' });
    expect(failed.stderr).toMatch(/\ntidewell: the engine did not build.*\n$/);

    write(clone, {
      'engine/src/main.rs': 'fn main() { print!("mended") }',
      'engine/build.rs': 'fn main() { std::thread::sleep(std::time::Duration::from_secs(100)) }',
    });
    const stopped = npm(clone, 'start');
    await stopped.waitFor(/Compiling tidewell-engine/);
    const [cargo] = childrenOf(childrenOf(stopped.pid)[0]);
    expect(await stopped.signal('SIGTERM')).toMatchObject({ code: 0, stdout: '' });
    expect(isRunning(cargo)).toBe(false);

    const killed = npm(clone, 'start');
    await killed.waitFor(/Compiling tidewell-engine/);
    const [holder] = childrenOf(killed.pid);
    const [orphan] = childrenOf(holder);
    process.kill(holder, 'SIGKILL');
    process.kill(-orphan, 'SIGKILL');
    await killed.exited;

    rmSync(join(clone, 'engine/build.rs'));
    const last = await npm(clone, 'start').exited;
    expect(last).toMatchObject({ code: 0, stdout: 'ran start\n' });
    expect(last.stderr).not.toContain('waiting');
    expect(engineOutput(clone)).toBe('mended');
  });
});
