import type { ComponentChildren } from "preact";

type Props = {
  label: string;
  range: readonly [number, number];
  value: number;
  /** By default, the value as a percentage. */
  text?: string;
  disabled?: boolean;
  onChange: (value: number) => void;
  children?: ComponentChildren;
};

export function Slider({ label, range: [min, max], value, disabled, onChange, ...rest }: Props) {
  const text = rest.text ?? `${Math.round(value * 100)}%`;
  return (
    <label>
      <span class="spread">
        <span>{label}</span> <b>{text}</b>
      </span>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={text}
        step="0.01"
        {...{ min, max, value, disabled }}
        onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
      {rest.children}
    </label>
  );
}
