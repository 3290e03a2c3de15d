#include <fmt/core.h>

#include "tools/report/formats/html_parts.hpp"

namespace rackcast {

// Okabe and Ito's colours for colour-blind readers, then Paul Tol's, ordered so that neighbours differ in lightness.
std::string colour_class(std::size_t index) { return fmt::format("c{}", index % 13); }

std::string_view report_style_sheet() {
  return R"css(
.c0{--c:#0072b2}.c1{--c:#e69f00}.c2{--c:#009e73}.c3{--c:#cc79a7}.c4{--c:#56b4e9}.c5{--c:#d55e00}.c6{--c:#332288}
.c7{--c:#ddcc77}.c8{--c:#882255}.c9{--c:#44aa99}.c10{--c:#555}.c11{--c:#999933}.c12{--c:#aa4499}.muted{--c:#b4bdc9}
:root{--ink:#16202e;--soft:#566275;--line:#e1e6ed;--wash:#f3f5f8;--navy:#10243e;--accent:#0072b2;color-scheme:light}
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{margin:0;background:var(--wash);color:var(--ink);overflow-wrap:break-word;-webkit-text-size-adjust:100%;
  font:16px/1.5 Inter,"Segoe UI",system-ui,-apple-system,Roboto,"Helvetica Neue","Liberation Sans",Arial,sans-serif}
header,main,footer{padding-inline:max(14px,calc(50% - 520px))}
header{background:var(--navy);color:#fff;padding-block:36px 64px}
.brand{margin:0 0 20px;font-size:12px;font-weight:700;letter-spacing:.22em;text-transform:uppercase;color:#8fc7ee}
h1{margin:0;font-size:clamp(24px,4.2vw,36px);line-height:1.15;letter-spacing:-.02em}
.subtitle{margin:8px 0 0;color:#b9c7d8}
.verdict{margin-top:26px;padding-left:18px;border-left:4px solid #e69f00}
.answer{margin:0;font-size:clamp(18px,2.6vw,23px);line-height:1.35;font-weight:600}
.reason{margin:10px 0 0;color:#d5dfeb;max-width:52em}
main{margin-top:-32px}
section,aside,.key-figures>div{background:#fff;border:1px solid var(--line);border-radius:10px}
section,aside{margin-bottom:18px;padding:clamp(16px,3vw,28px)}
section>:last-child{margin-bottom:0}section>:first-child{margin-top:0}
section p,section li{max-width:52em}
h2{margin:0 0 14px;font-size:20px;letter-spacing:-.01em}
h3,figcaption{margin:22px 0 10px;font-size:14px;font-weight:600;color:var(--soft)}
h2+h3,h2+figure>figcaption,section>figure:first-child>figcaption{margin-top:0}
aside{background:#fff8e8;border-color:#efd496;padding-block:16px;font-size:15px}
aside h2{font-size:15px;margin-bottom:4px;color:#7a4b00}
ul{margin:0;padding-left:20px}li+li{margin-top:4px}ul+.table{margin-top:14px}
footer{padding-block:8px 36px;font-size:13px;color:var(--soft)}
.key-figures{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:12px;margin:0 0 18px}
.key-figures>div{padding:16px 18px;box-shadow:0 2px 8px #10243e14}
dt,.note{font-size:13px;color:var(--soft)}dd{margin:0}
.value{font-size:clamp(21px,3vw,28px);font-weight:700;letter-spacing:-.02em;line-height:1.3}
.wordy{font-size:18px;margin-block:5px}
.good{color:var(--accent);font-weight:700}.bad{color:#a84300}.faint{color:var(--soft)}.strong{font-weight:700}

/* The shadows show only on a side to which the table can scroll. */
.table{overflow-x:auto;margin-bottom:14px;background:linear-gradient(90deg,#fff 50%,#fff0) 0 0/40px 100% local,
  linear-gradient(270deg,#fff 50%,#fff0) 100% 0/40px 100% local,linear-gradient(90deg,#10243e30,#fff0) 0 0/14px 100%,
  linear-gradient(270deg,#10243e30,#fff0) 100% 0/14px 100%;background-repeat:no-repeat}
table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:7px 10px;text-align:left;vertical-align:top;border-bottom:1px solid var(--line)}
th{vertical-align:bottom;font-size:13px;border-bottom:2px solid var(--ink)}
td{white-space:nowrap}td.prose{white-space:normal;min-width:11em;max-width:36em}
tr>:first-child{padding-left:0}tr>:last-child{padding-right:0}tr:last-child>td{border-bottom:0}
tbody tr:hover{background:#0072b20d}.right{text-align:right}td.right.prose{min-width:8em}
pre{margin:0 0 14px;padding:14px;background:var(--wash);border-radius:6px;overflow-x:auto;
  font:13px/1.5 ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}
details{margin-top:10px}summary{cursor:pointer;color:var(--accent);font-size:14px;margin-bottom:6px}

figure{margin:0 0 18px}
svg{display:block;width:100%;overflow:visible}.shapes{position:absolute;width:0;height:0}
text{font-size:12px;fill:var(--soft)}
.gridline{stroke:var(--line)}.mark{fill:var(--c)}.mark:hover{opacity:.7}
.rows{display:grid;grid-template-columns:fit-content(32%) minmax(0,1fr) auto;column-gap:16px;align-items:center;
  font-size:14px}
.rows>.name{grid-column:1;line-height:1.25;padding-block:3px}.rows>svg{grid-column:2;height:34px}
.rows>.total{text-align:right;font-weight:600;white-space:nowrap;padding-left:10px}
.rows>.ticks,.ticks{height:22px}
.part{stroke:#fff;stroke-width:1}.whisker{stroke:var(--ink);stroke-width:1.5}.runner-up{--c:#9fb6cb}
.legend{display:flex;flex-wrap:wrap;gap:4px 18px;margin:10px 0 0;font-size:13px}
.legend>span{display:inline-flex;align-items:center;gap:6px}
.legend i{flex:none;width:12px;height:12px;border-radius:3px;background:var(--c)}.legend svg{flex:none;width:30px;height:12px}
.axis{font-size:13px;color:var(--soft)}.axis.x{text-align:center}.axis.y{margin-bottom:12px}
.plot{margin:0 22px 0 66px}.plot>svg:first-child{height:clamp(230px,42vw,360px)}
.line{fill:none;stroke:var(--c);stroke-width:2.2;stroke-linejoin:round;vector-effect:non-scaling-stroke}
.dash1{stroke-dasharray:8 4}.dash2{stroke-dasharray:2 3}.dash3{stroke-dasharray:10 3 2 3}.dash4{stroke-dasharray:4 5}
.point{fill:var(--c);stroke:#fff;stroke-width:.8}.point:hover{stroke:var(--ink);stroke-width:2}
.unseen{opacity:0}.unseen:hover{opacity:1}
.rule{stroke:var(--soft);stroke-dasharray:4 4}.ring{fill:none;stroke:var(--ink);stroke-width:2}
.callout{fill:var(--ink);font-weight:600;paint-order:stroke;stroke:#fff;stroke-width:4;stroke-linejoin:round}
.lanes{font-size:12px;grid-template-columns:auto minmax(0,1fr) 8px;gap:2px 8px}
.lanes>.name{padding:0}.lanes>.lane{height:18px;background:var(--wash);overflow:hidden}
.slice{stroke:#fff;stroke-width:.5;vector-effect:non-scaling-stroke}
.load0{--c:#c3cad4}.load1{--c:#4575b4}.load2{--c:#74add1}.load3{--c:#f2c14e}.load4{--c:#f07f3c}.load5{--c:#c4262e}
.fabric{display:grid;grid-template-columns:minmax(0,2fr) minmax(0,1fr);column-gap:clamp(12px,4vw,32px);font-size:14px}
.fabric>div{align-self:center;line-height:1.3}.fabric>.devices{height:18px}.devices{fill:var(--navy)}
.fabric>.cables{height:100%;min-height:84px;stroke:var(--c)}
.racks{align-self:start}.rack{fill:var(--wash);stroke:var(--soft)}.processor{fill:var(--c);stroke:var(--wash);stroke-width:.8}
.tier{padding-block:8px;font-size:13px;color:var(--soft)}.tier b{color:var(--ink)}
.tier svg{height:8px;margin:5px 0;border-radius:4px;overflow:hidden;background:var(--line)}
.busiest{margin-left:6px;padding:0 7px;border-radius:9px;background:var(--navy);color:#fff;font-size:11px;white-space:nowrap}

@media (max-width:620px){
  body{font-size:15px}table{font-size:13px}th,td{padding-inline:6px}td.prose{min-width:7.5em;overflow-wrap:anywhere}
  td:first-child{white-space:normal}tr:first-child>td.prose:first-child{min-width:11em}
  td.faint.right{white-space:normal;min-width:5.8em}.key-figures>div{padding:12px}
  tr>:first-child{position:sticky;left:0;background:#fff}.key-figures>:last-child:nth-child(odd){grid-column:1/-1}
  .bars{grid-template-columns:minmax(0,1fr) auto;column-gap:8px}.bars>.name{grid-column:1/3;padding:6px 0 0}
  .bars>svg{grid-column:1;height:28px}.plot{margin:0 14px 0 56px}text{font-size:11px}
  .crowded>text:nth-child(even){display:none}.lanes{grid-template-columns:fit-content(30%) minmax(0,1fr) 8px}
  .fabric{grid-template-columns:minmax(0,1fr) minmax(0,1fr)}
}
@media print{
  @page{margin:14mm}
  body{background:#fff;font-size:13px}header,main,footer{padding-inline:0}main{margin-top:0}
  header{background:none;color:var(--ink);padding-block:0 18px}.brand{color:var(--accent)}
  .subtitle,.reason{color:var(--soft)}.key-figures>div{box-shadow:none;padding:10px}
  .key-figures{grid-template-columns:repeat(auto-fit,minmax(120px,1fr));gap:6px}.note{font-size:10px}.value{font-size:17px}
  section{border:0;padding:8px 0}figure,tr,aside{break-inside:avoid}h2,h3,h2+p{break-after:avoid}
  .table{overflow:visible;background:none}table{font-size:11px}th{font-size:10px}th,td{padding:4px}
  .table:not(:has(tr:nth-child(16))){break-inside:avoid}
  td.prose{min-width:0}pre{white-space:pre-wrap}
  /* Paper has no hover, so a chart's figures are unfolded; a folded scenario is left out. */
  figure details::details-content{content-visibility:visible}
  footer,figure summary,section>details:not([open]){display:none}
  section:has(>details):not(:has(>details[open])){display:none}

  /* The first page is set in ems of --brief, a size at which it fits one sheet. */
  .briefed header,.first-page{font-size:var(--brief);line-height:1.35}.first-page{break-after:page}
  .briefed header{padding-block:0 1em}.briefed .brand{font-size:.8em;margin-bottom:.5em}.briefed h1{font-size:1.8em}
  .briefed .subtitle{margin-top:.3em}.briefed .verdict{margin-top:.9em;padding-left:1em}
  .briefed .answer{font-size:1.3em;line-height:1.3}.briefed .reason{margin-top:.4em;max-width:none}
  .first-page .key-figures{gap:.5em;margin-bottom:.3em}.first-page .key-figures>div{padding:.5em .8em}
  .first-page :is(dt,.note){font-size:.85em}.first-page .value{font-size:1.4em}.first-page .wordy{font-size:1.15em;margin-block:.15em}
  .first-page section{margin:0;padding:.7em 0 0}.first-page h2{font-size:1.15em;margin-bottom:.25em}
  .first-page :is(p,li){max-width:none;margin-block:.15em}.first-page .table{margin:0}
  .first-page table{font-size:.95em}.first-page th{font-size:.9em}.first-page :is(th,td){padding-block:.15em}
}
)css";
}

}  // namespace rackcast
