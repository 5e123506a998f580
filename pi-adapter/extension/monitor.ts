// Pi's mechanics for the monitor engine.

import type { Link } from "./link.ts";

export function bindMonitor(_link: Link): void {}
