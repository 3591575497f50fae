// The colours and type are those of dashboard/styles/base.css. The page's CSP allows no `style` attribute.
import { markup } from './markup.js';

/** It uses a media query and not `light-dark()`, because the file may be opened in an older browser. */
const COLOURS = markup`
  :root {
    color-scheme: light;
    --page: #f4f5f7; --card: #fff; --sunken: #f4f5f7; --line: #e2e5ea; --edge: #c3c9d3;
    --text: #181d26; --muted: #5a6474; --accent: #2757d6; --good: #19744f; --bad: #c2373d;
    --compliant: #a3d2bb; --note: #fef6e0;
    --pending: #855600; --pending-wash: #fbd982;
    --exempt: #2757d6; --exempt-wash: #dfe8fd;
    --unknown: #5a6474; --unknown-wash: #eef0f4;
  }
  @media screen and (prefers-color-scheme: dark) {
    :root {
      color-scheme: dark;
      --page: #0e1116; --card: #161a21; --sunken: #1e232c; --line: #2a303b; --edge: #434c5b;
      --text: #e7eaf0; --muted: #9ba5b5; --accent: #86a9ff; --good: #62c79c; --bad: #ff8583;
      --compliant: #2f6b55; --note: #2b2415;
      --pending: #efc062; --pending-wash: #6b5420;
      --exempt: #86a9ff; --exempt-wash: #1e2942;
      --unknown: #9ba5b5; --unknown-wash: #283140;
    }
  }`;

const FRAME = markup`
  * { box-sizing: border-box; margin: 0; }
  :root {
    font: 13px/1.45 -apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, 'Noto Sans', 'Liberation Sans', system-ui, sans-serif;
    font-variant-numeric: tabular-nums;
    -webkit-text-size-adjust: 100%;
    background: var(--page); color: var(--text);
  }
  body { max-width: 1200px; margin: auto; padding: 32px 24px; overflow-wrap: anywhere; }
  h1 { font-size: 2.2rem; letter-spacing: -0.02em; }
  h2 { font-size: 1.25rem; }
  h3 { font-size: 1rem; color: var(--text); }
  h2, h3, b, strong { font-weight: 600; }
  ul { padding: 0; list-style: none; }
  small { display: block; font-size: 0.92rem; font-weight: 400; }
  small, dt, footer, figcaption, .lead, .zero, .absent, .tally, .product { color: var(--muted); }
  samp { font: 0.88rem/1.5 ui-monospace, 'SF Mono', Menlo, Consolas, 'Liberation Mono', monospace; }
  time span { white-space: nowrap; }
  footer { margin-top: 1.5rem; text-align: center; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
  .unseen, .patterns { position: absolute; width: 1px; height: 1px; overflow: hidden; }
  .unseen { clip-path: inset(50%); white-space: nowrap; }
  .bad { color: var(--bad); }
  .cut { color: var(--text); }
  .tally { margin-left: 0.2em; font-weight: 400; }
  .card, #notes { margin-top: 1rem; padding: 1.4rem 1.6rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
  .card > header .lead { max-width: 66rem; margin-top: 0.15rem; }

  .product { display: flex; gap: 0.6rem; align-items: center; margin-bottom: 0.4rem; }
  .logo { width: 1.3rem; fill: var(--text); }
  .logo circle { fill: var(--good); }
  .top dl { display: flex; flex-wrap: wrap; gap: 0.6rem 2.6rem; margin: 0.8rem 0 1.5rem; }
  .top dd { font-weight: 600; }
  #notes { padding-block: 1rem; border-color: var(--pending); background: var(--note); }
  #notes h2 { color: var(--pending); font-size: 1rem; }
  #notes ul { padding-left: 1.2rem; list-style: disc; }
  #notes li { margin-top: 0.25rem; }
  #summary { display: grid; grid-template-columns: 3fr 2fr; gap: 2rem; }
  #summary .bar { height: 1.1rem; margin: 1rem 0 0.8rem; }
  .figure { font-size: 3.6rem; font-weight: 700; line-height: 1.15; letter-spacing: -0.03em; }
  .shares { display: flex; flex-wrap: wrap; gap: 0.5rem 1rem; justify-content: space-between; }
  .shares dd { font-size: 1.15rem; font-weight: 600; }
  .counts { display: grid; grid-template-columns: 1fr 1fr; gap: 1.4rem 1rem; align-content: center; padding-left: 2rem; border-left: 1px solid var(--line); color: var(--muted); }
  .counts b { color: var(--text); font-size: 1.8rem; }
  #nothing { padding-block: 4rem; text-align: center; }
  #nothing p { max-width: 36rem; margin: 0.4rem auto 0; }
  nav ul { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 1rem; }
  nav a { display: block; padding: 5px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; text-decoration: none; }
  nav a:hover { border-color: var(--accent); }
  .method { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem 3rem; margin-top: 1rem; }
  .method ol { padding-left: 1.3rem; }
  .method li + li { margin-top: 0.5rem; }
  .method dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.5rem 1rem; align-content: start; }
  .method dt { color: var(--text); font-weight: 600; }`;

const DRAWINGS = markup`
  rect.compliant { fill: var(--compliant); }
  rect.violating { fill: var(--bad); }
  rect.pending { fill: url(#pending-fill); }
  rect.exempt { fill: url(#exempt-fill); }
  rect.unknown { fill: url(#unknown-fill); }
  #pending-fill { fill: var(--pending); }
  #pending-fill rect { fill: var(--pending-wash); }
  #exempt-fill { fill: var(--exempt); }
  #exempt-fill rect { fill: var(--exempt-wash); }
  #unknown-fill { fill: var(--unknown); }
  #unknown-fill rect { fill: var(--unknown-wash); }
  .swatch { width: 12px; height: 12px; margin-right: 0.45rem; border-radius: 2px; vertical-align: -0.15em; }
  .bar { display: block; width: 100%; height: 0.9rem; border-radius: 2px; }
  figure { margin-top: 1rem; }
  .legend { display: flex; flex-wrap: wrap; gap: 0.3rem 1.3rem; }
  .plot { padding: 1rem 0.8rem 2.4rem 3.4rem; }
  .plot svg { display: block; width: 100%; overflow: visible; }
  .whole { height: 17rem; }
  .enlarged { height: 6rem; }
  .columns { shape-rendering: crispEdges; }
  .columns g:hover { opacity: 0.75; }
  .plot line { stroke: var(--text); stroke-opacity: 0.14; }
  .plot .tick line { stroke-opacity: 0.6; stroke-linecap: square; transform: translateY(2px); }
  .plot text { fill: var(--muted); font-size: 0.88rem; text-anchor: middle; }
  .plot .level { text-anchor: end; }
  summary { width: fit-content; margin-top: 0.5rem; color: var(--accent); cursor: pointer; }`;

const TABLES = markup`
  table { width: 100%; margin-top: 1rem; border-spacing: 0; table-layout: fixed; }
  table + table { margin-top: 2rem; }
  th, td { padding: 0.45rem 0.5rem; font-weight: 400; text-align: left; vertical-align: top; }
  tbody tr > * { border-bottom: 1px solid var(--line); }
  thead th { border-bottom: 1px solid var(--edge); color: var(--muted); font-size: 0.92rem; font-weight: 600; vertical-align: bottom; }
  .groups > * { padding-block: 0; border: 0; }
  .groups span { display: block; padding-bottom: 0.2rem; border-bottom: 1px solid var(--line); text-align: center; }
  col.count { width: 5.6rem; }
  col.share { width: 7.2rem; }
  col.drawing { width: 15%; }
  col.time { width: 11.4rem; }
  col.duration { width: 6rem; }
  col.text { width: 13%; }
  col.prose { width: 25%; }
  .count, .share, .duration { text-align: right; white-space: nowrap; }
  td.drawing { padding-top: 0.7rem; }
  .standard > *, .category > * { font-weight: 600; }
  .standard > * { background: var(--sunken); }
  .standard th { font-size: 1.08rem; }
  .control th { padding-left: 1.6rem; }
  .control .names { color: var(--muted); font-size: 0.92rem; }
  .names li { display: inline-block; max-width: 100%; }
  .names li:not(:last-child)::after { content: ','; }`;

/** Paper and tablets are about equally wide, and both keep every column. */
const COMPACT_TABLES = markup`
  @media print, (max-width: 1100px) {
    th, td { padding-inline: 0.35rem; }
    col.count { width: 5rem; }
    col.share { width: 5.6rem; }
    col.drawing { width: 11%; }
    #clusters col.drawing { width: 32%; }
    col.time { width: 7rem; }
    col.duration { width: 5.4rem; }
    thead .swatch { display: block; margin: 0 0 0.2rem auto; }
    .control th { padding-left: 1.1rem; }
  }`;

/** Each row becomes a block in which every cell shows its own heading. */
const NARROW_SCREEN = markup`
  @media screen and (max-width: 820px) {
    body { padding: 20px 8px; }
    .top { padding-inline: 8px; }
    .top dl { column-gap: 1.5rem; }
    .card, #notes { padding-inline: 1rem; }
    #summary, .method { grid-template-columns: 1fr; gap: 1.2rem; }
    .shares { gap: 0.5rem; font-size: 0.85rem; }
    .shares .swatch { margin-right: 3px; }
    .counts { gap: 0.8rem; padding: 1.2rem 0 0; border-top: 1px solid var(--line); border-left: 0; }
    .whole { height: 13rem; }
    .tick:nth-child(even) { display: none; }
    table, tbody { display: block; }
    colgroup { display: none; }
    thead { position: absolute; display: block; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
    tbody tr { display: grid; grid-template-columns: repeat(15, minmax(0, 1fr)); gap: 0.45rem 0; padding: 0.8rem 0; border-top: 1px solid var(--line); }
    tbody tr > :is(th, td):nth-child(n) { padding: 0; border: 0; background: none; text-align: left; }
    tbody tr > * { grid-column: 1 / -1; }
    tbody th { font-weight: 600; }
    tbody .share { grid-column: span 3; }
    tbody :is(.count, .time, .duration) { grid-column: span 5; }
    tbody time span { display: block; }
    td:not(.drawing)::before { content: attr(data-label); display: block; color: var(--muted); font-size: 0.85rem; font-weight: 400; }
    tbody .standard { margin-inline: -1rem; padding-inline: 1rem; background: var(--sunken); }
    tbody .standard th { font-size: 1.2rem; }
    tbody .control { padding-left: 0.8rem; border-left: 2px solid var(--line); }
    .control .names { font-weight: 400; }
  }`;

/** It sets no paper size, so that the reader's own A4 or Letter is used. */
const PRINT = markup`
  @page {
    margin: 14mm 13mm 16mm;
    @bottom-left { content: 'Compliance report. Every time is in UTC.'; color: #5a6474; font: 8pt sans-serif; }
    @bottom-right { content: 'Page ' counter(page) ' of ' counter(pages); color: #5a6474; font: 8pt sans-serif; }
  }
  @media print {
    :root { --page: #fff; font-size: 8pt; }
    body { max-width: none; padding: 0; }
    nav, details { display: none; }
    h2 { font-size: 1.45rem; }
    .card { margin-top: 2.2rem; padding: 0; border: 0; border-radius: 0; }
    .card > header { padding-top: 0.6rem; border-top: 1.5px solid var(--text); }
    .card > header:not(:last-child), .standard, .category { break-after: avoid; }
    .card > header, thead, tr, figure, #summary, #method, #notes li { break-inside: avoid; }
    #summary, #nothing { margin-top: 1rem; padding: 1.4rem 1.6rem; border: 1px solid var(--edge); border-radius: 10px; }
    #nothing { padding-block: 4rem; }
    .whole { height: 20rem; }
    .enlarged { height: 8rem; }
    th, td { padding-block: 0.3rem; }
    td.drawing { padding-top: 0.55rem; }
    footer { break-before: avoid; }
  }`;

export const STYLES = markup`${[COLOURS, FRAME, DRAWINGS, TABLES, COMPACT_TABLES, NARROW_SCREEN, PRINT]}`;
