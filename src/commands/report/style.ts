import { html, type Markup } from "./html.ts";

export const STYLE: Markup = html`<style>
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1a1f2b; --soft: #5b6475; --rule: #e3e6ec; --tint: #64789c;
  --none: #7f93a8; --low: #1f9e89; --medium: #3b7ddd; --high: #e09112; --xhigh: #dc5536; --max: #a63bb0;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181d27; --ink: #e8ebf1; --soft: #9ba5b7; --rule: #2a3140; --tint: #7f93b8;
    --none: #9fb2c6; --low: #3cc4ac; --medium: #639ef5; --high: #f2b03f; --xhigh: #f47a5c; --max: #d078d9;
  }
}
.none { --tint: var(--none) } .low { --tint: var(--low) } .medium { --tint: var(--medium) }
.high { --tint: var(--high) } .xhigh { --tint: var(--xhigh) } .max { --tint: var(--max) }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 28px 20px; max-width: 1100px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0; font-size: 24px }
h2 { margin: 0 0 10px; font-size: 16px }
p { margin: 6px 0 0; color: var(--soft); overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 14px; margin: 18px 0 14px }
dt { color: var(--soft); font-size: 13px }
dd { margin: 0; font-size: 26px; font-weight: 600 }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 440px), 1fr)); gap: 14px }
section, dl > div { padding: 14px 18px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px }
section, .scrolls { overflow-x: auto }
.wide { grid-column: 1 / -1 }
table { width: 100%; margin-bottom: 12px; border-collapse: collapse }
th, td { padding: 4px 0 4px 14px; border-bottom: 1px solid var(--rule); text-align: right; font-weight: 400; white-space: nowrap }
thead th { color: var(--soft); font-size: 12px }
th:first-child { width: 38%; padding-left: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 90px }
.wide th:first-child { width: 24%; min-width: 110px }
td.bar { width: 22%; min-width: 60px }
.bar div { height: 10px; border-radius: 3px; background: var(--tint) }
.mix { display: grid; grid-template-columns: max-content 1fr; gap: 6px 14px; align-items: center; color: var(--soft) }
.stack { display: flex; height: 24px; overflow: hidden; border-radius: 5px }
.stack div { background: var(--tint); box-shadow: -1px 0 var(--card) }
.legend span { margin-right: 16px; white-space: nowrap }
.legend i { color: var(--tint); font-style: normal }
summary { padding: 4px 0; cursor: pointer; overflow-wrap: anywhere }
svg { display: block; width: 100%; min-width: 640px }
svg text { fill: var(--soft); font-size: 12px }
svg line { stroke: var(--rule) }
.path { fill: none; stroke: var(--soft); opacity: .55 }
.mark { fill: var(--tint); stroke: var(--tint); stroke-width: 1.6 }
.mark.predicted { fill: var(--card) }
.verdict { stroke: var(--ink); stroke-width: 1.4 }
.cached { fill: var(--tint); opacity: .55 }
.lead { margin-top: 18px }
.lead h2 { font-size: 20px; line-height: 1.35 }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); gap: 10px 40px; margin: 14px 0 }
figure { margin: 0 }
figure svg { min-width: 0 }
.bin { fill: var(--tint) }
svg .typical { stroke: var(--ink); stroke-width: 2 }
svg .same { stroke: var(--soft); stroke-dasharray: 3 3 }
.interval line { stroke: var(--tint); stroke-width: 3; stroke-linecap: round }
.interval circle { fill: var(--card); stroke: var(--tint); stroke-width: 2 }
.interval.detected circle { fill: var(--tint) }
@media (max-width: 600px) {
  .bar { display: none }
  .lead h2 { font-size: 17px }
  .lead :is(th, td) { padding-left: 7px; font-size: 12px }
  .lead th { white-space: normal }
  .lead th:first-child { width: auto; min-width: 46px; padding-left: 0 }
}
</style>`;
