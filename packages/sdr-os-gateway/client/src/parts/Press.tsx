import type { ButtonHTMLAttributes } from "preact";
import { useRef } from "preact/hooks";

/** For this long after a pointer lifts, ms, a click is only that pointer's echo. */
const ECHO = 500;
// Shared, since the echo lands on whichever button is under the finger by then.
let liftedAt = -Infinity;

type Props = ButtonHTMLAttributes & {
  onPress: () => void;
  /** Acts as soon as it is touched, and not when it is let go. */
  urgent?: boolean;
};

/** A button that any finger can press. A browser fires `click` only for a lone finger. */
export function Press({ onPress, urgent, ...rest }: Props) {
  const pointers = useRef(new Set<number>()).current;
  return (
    <button
      type="button"
      data-press
      {...rest}
      onPointerDown={({ pointerId, button }) => {
        if (rest.disabled) return;
        if (urgent) onPress();
        else if (button === 0) pointers.add(pointerId);
      }}
      onPointerLeave={({ pointerId }) => pointers.delete(pointerId)}
      onPointerUp={({ pointerId, clientX, clientY, currentTarget, timeStamp }) => {
        liftedAt = timeStamp;
        const isOver = currentTarget.contains(document.elementFromPoint(clientX, clientY));
        if (pointers.delete(pointerId) && isOver && !rest.disabled) onPress();
      }}
      onClick={({ detail, timeStamp }) => {
        if (detail === 0 || timeStamp - liftedAt > ECHO) onPress();
      }}
    />
  );
}
