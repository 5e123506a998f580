// Pi's mechanics for the sentinel engine.

import type { Link } from "./link.ts";

export function bindSentinel(_link: Link): void {}
