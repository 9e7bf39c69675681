/** Light or dark: the system's, until the user picks one. */
import { Observable, preference } from '../kit/observable.ts';

export type Theme = 'light' | 'dark';

const chosen = preference('theme', 'system');
const systemDark = matchMedia('(prefers-color-scheme: dark)');
const system = (): Theme => (systemDark.matches ? 'dark' : 'light');

export const theme = new Observable<Theme>('light');

function apply(): void {
  const value = chosen.value === 'light' || chosen.value === 'dark' ? chosen.value : system();
  document.documentElement.dataset.theme = value;
  theme.set(value);
}

apply();
chosen.listen(apply);
systemDark.addEventListener('change', apply);

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const other = theme.value === 'dark' ? 'light' : 'dark';
  chosen.set(other === system() ? 'system' : other);
}

/** A design token's value, for a canvas, which cannot read CSS variables. */
export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}
