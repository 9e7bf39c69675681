/**
 * A dashboard that fills the screen, for a wall display. Its address shows it again after a restart,
 * and it follows the edits that others save.
 */
import { Minimize, Moon, Sun } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Button } from '../../kit/button.tsx';
import { useObservable } from '../../kit/observable.ts';
import { setParams } from '../../shell/route.ts';
import { theme, toggleTheme } from '../../shell/theme.ts';
import { useNow, useZone } from '../../time/use-time.ts';
import { formatTime } from '../../time/zone.ts';

/** A browser may refuse the full screen. The wall then fills its window. */
export function enterWall(): void {
  setParams({ wall: 1 });
  void document.documentElement.requestFullscreen?.().catch(() => {});
}

const leaveWall = (): void => setParams({ wall: undefined }, { replace: true });

function useWholeScreen(): void {
  useEffect(() => {
    const abort = new AbortController();
    const options = { signal: abort.signal };
    let lock: Promise<WakeLockSentinel | undefined> | undefined;
    // Browsers have this only over HTTPS and on localhost, and let go of it when the page is hidden.
    const stayAwake = (): void =>
      void (lock = navigator.wakeLock?.request().catch(() => undefined));
    stayAwake();
    document.addEventListener('visibilitychange', stayAwake, options);
    document.addEventListener(
      'fullscreenchange',
      () => document.fullscreenElement ?? leaveWall(),
      options,
    );
    addEventListener('keydown', ({ key }) => key === 'Escape' && leaveWall(), options);
    return () => {
      abort.abort();
      void lock?.then((held) => held?.release());
      if (document.fullscreenElement) void document.exitFullscreen();
    };
  }, []);
}

function Clock(): VNode {
  const [day, time] = formatTime(useNow(1_000), useZone()).split(' ');
  return (
    <span class="wall-clock numeric">
      <span class="muted wide-only">{day}</span> {time}
    </span>
  );
}

export function Wall({
  title,
  subtitle,
  children,
}: {
  title: string;
  subtitle: string;
  children: ComponentChildren;
}): VNode {
  const isDark = useObservable(theme) === 'dark';
  useWholeScreen();
  useEffect(() => void (document.title = `${title} · Tidewell`), [title]);
  return (
    <div class="wall">
      <div class="wall-head">
        <h1 class="truncate">{title}</h1>
        <span class="muted grow wide-only">{subtitle}</span>
        <Clock />
        <Button
          variant="ghost"
          icon={isDark ? Sun : Moon}
          label={isDark ? 'Use the light theme' : 'Use the dark theme'}
          onClick={toggleTheme}
        />
        <Button variant="ghost" icon={Minimize} label="Leave the full screen" onClick={leaveWall} />
      </div>
      {children}
    </div>
  );
}
