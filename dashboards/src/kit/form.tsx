/** Form controls. Each takes `value` and calls `onChange` with the new value, not an event. */
import { Search, X } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';
import { Button } from './button.tsx';

interface Labelled {
  label: string;
  hint?: ComponentChildren;
  error?: string | undefined;
}

interface Controlled<T> {
  value: T;
  onChange: (value: T) => void;
}

interface ControlAttributes {
  id: string;
  'aria-describedby': string | undefined;
  'aria-invalid': boolean;
}

/** A label, hint and error around a control, which must take the attributes that it is given. */
function Field({
  label,
  hint,
  error,
  children,
}: Labelled & { children: (attributes: ControlAttributes) => VNode }): VNode {
  const id = useId();
  const note = error ?? hint;
  return (
    <div class="field">
      <label class="field-label" for={id}>
        {label}
      </label>
      {children({
        id,
        'aria-describedby': note ? `${id}-note` : undefined,
        'aria-invalid': !!error,
      })}
      {note && (
        <div id={`${id}-note`} class={error ? 'field-error' : 'field-hint'}>
          {note}
        </div>
      )}
    </div>
  );
}

interface TextFieldProps extends Labelled, Controlled<string> {
  type?: 'text' | 'number' | 'password' | 'datetime-local';
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  mono?: boolean;
  /** Makes it a text area. */
  rows?: number;
  suggestions?: readonly string[];
}

export function TextField(props: TextFieldProps): VNode {
  const { label, hint, error, onChange, type = 'text', mono, rows, suggestions, ...rest } = props;
  const list = useId();
  const shared = {
    ...rest,
    class: mono ? 'mono' : undefined,
    spellcheck: false,
    // Browsers ignore `off` on a password, and would fill in the one that signs the user in.
    autocomplete: type === 'password' ? 'new-password' : 'off',
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  };
  // Preact's types describe each kind of input apart, and take no union of them.
  const inputType = type as 'text';
  const step = { number: 'any', 'datetime-local': '1' }[type as string];
  return (
    <Field label={label} hint={hint} error={error}>
      {(attributes) =>
        rows ? (
          <textarea {...shared} {...attributes} rows={rows} />
        ) : (
          <>
            <input
              {...shared}
              {...attributes}
              type={inputType}
              step={step}
              list={suggestions && list}
            />
            {suggestions && (
              <datalist id={list}>
                {suggestions.map((text) => (
                  <option key={text} value={text} />
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Field>
  );
}

interface Choices<T> extends Controlled<T> {
  options: readonly { value: T; label: ComponentChildren }[];
}

export function SelectField<T extends string>({
  value,
  onChange,
  options,
  ...labelled
}: Labelled & Choices<T>): VNode {
  return (
    <Field {...labelled}>
      {(attributes) => (
        <select
          {...attributes}
          value={value}
          onChange={(event) => onChange(event.currentTarget.value as T)}
        >
          {options.map(({ value, label }) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({
  label,
  value,
  onChange,
}: { label: ComponentChildren } & Controlled<boolean>): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={value}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

export function Segmented<T extends string>({
  label,
  value,
  onChange,
  options,
}: { label: string } & Choices<T>): VNode {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}

export function SearchBox({
  label,
  value,
  onChange,
  autofocus,
}: { label: string; autofocus?: boolean } & Controlled<string>): VNode {
  return (
    <div class="search">
      <Search size={16} />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        autofocus={autofocus}
        spellcheck={false}
        autocomplete="off"
        onInput={(event) => onChange(event.currentTarget.value)}
        // In a dialog, Enter would send the form.
        onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
      />
    </div>
  );
}

/** Something chosen, with a button that takes it away. */
export function Chip({
  label,
  color,
  onRemove,
}: {
  label: string;
  color?: string;
  onRemove: () => void;
}): VNode {
  return (
    <span class="chip">
      {color && <span class="dot" style={{ color }} />}
      <span class="truncate" title={label}>
        {label}
      </span>
      <Button variant="ghost" compact icon={X} label={`Remove ${label}`} onClick={onRemove} />
    </span>
  );
}
