import type { Command } from 'commander';

export const PAGE: URL;
export function flagsPage(program: Command): Promise<string>;
