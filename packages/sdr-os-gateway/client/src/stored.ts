import { type ReadonlySignal, signal } from "@preact/signals";

/**
 * A value that is kept between visits, and the way to change a part of it. `accept` makes a good
 * value of whatever was stored. A `shared` one also follows what other tabs change.
 */
export function stored<T extends object>(
  key: string,
  accept: (found: Partial<T>) => T,
  { shared = false } = {},
): [ReadonlySignal<T>, (change: Partial<T>) => void] {
  const value = signal(accept(read(key)));
  const present = () => ({ ...value.peek(), ...(shared && read(key)) });
  addEventListener("storage", (event) => {
    if (shared && event.key === `sdr-os.${key}`) value.value = accept(present());
  });
  function update(change: Partial<T>) {
    value.value = accept({ ...present(), ...change });
    write(key, value.peek());
  }
  return [value, update];
}

function read(key: string) {
  try {
    return JSON.parse(localStorage.getItem(`sdr-os.${key}`) ?? "{}") ?? {};
  } catch {
    return {};
  }
}

function write(key: string, value: unknown) {
  try {
    localStorage.setItem(`sdr-os.${key}`, JSON.stringify(value));
  } catch {
    // A browser that forbids storage still works, for one visit.
  }
}
