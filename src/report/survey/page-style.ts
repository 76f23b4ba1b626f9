import { Markup } from './markup.js';

/** One colour for each writer of an object, by the classes w0 to w5. */
export const WRITER_COLOURS = ['#2563eb', '#d97706', '#059669', '#c026d3', '#dc2626', '#0891b2'];

export const STYLE = new Markup(`
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --muted: light-dark(#57606a, #9da7b3); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid var(--line); }
h3 { margin: 2rem 0 .4rem; font-size: 1.1rem; }
h4 { margin: 1rem 0 .4rem; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th, .number, .rule, .word { overflow-wrap: normal; }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.scroll { overflow-x: auto; }
.scroll table { min-width: 36rem; }
th.number { white-space: normal; }
td:has(a), td:has(code) { min-width: 12rem; }
code, pre, .diff { font: 13px/1.5 ui-monospace, monospace; }
pre { margin: 0; padding: .6rem; background: var(--soft); overflow-x: auto; user-select: all; }
dl, .lane { display: grid; grid-template-columns: minmax(5rem, 20%) minmax(0, 1fr); gap: .3rem 1rem; }
.lane { grid-template-columns: minmax(5rem, 30%) minmax(0, 1fr); align-items: center; margin: .3rem 0; }
dt, .muted { color: var(--muted); }
dd { margin: 0; }
dd code, #clients code, meter { display: block; }
#clients td:has(details) { width: 100%; }
summary { cursor: pointer; }
.rule { color: light-dark(#b42318, #ff8b80); font-weight: 600; }
del, ins { display: block; padding: 0 .4rem; text-decoration: none; }
del { background: #f8514926; }
ins { background: #2ea04326; }
del::before { content: '- '; }
ins::before { content: '+ '; }
svg { width: 100%; height: 1.5rem; overflow: visible; }
line { stroke: var(--line); }
@media (max-width: 36rem) { dl, .lane { display: block; } dd { margin-bottom: .5rem; } }
${WRITER_COLOURS.map((colour, index) => `.w${index} circle { fill: ${colour}; }`).join('\n')}
`);
