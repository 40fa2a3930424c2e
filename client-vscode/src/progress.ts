// Gives long work a notification with Cancel. The language client shows it only in the status bar.
import * as vscode from "vscode";
import type {
  ProgressToken,
  WorkDoneProgressBegin,
  WorkDoneProgressEnd,
  WorkDoneProgressReport,
} from "vscode-languageclient";

import { withoutLinks } from "./text";

const QUIET_MS = 1000;

interface Work {
  message?: string;
  percentage: number;
  redraw?: () => void;
  end: () => void;
}

export class ProgressToasts {
  private readonly works = new Map<ProgressToken, Work>();

  constructor(private readonly cancel: (token: ProgressToken) => void) {}

  follow(
    token: ProgressToken,
    news: WorkDoneProgressBegin | WorkDoneProgressReport | WorkDoneProgressEnd,
  ): void {
    const work = this.works.get(token);
    if (news.kind === "begin" && news.cancellable) this.begin(token, news.title);
    else if (news.kind === "report" && work) {
      work.message = news.message;
      work.percentage = news.percentage ?? work.percentage;
      work.redraw?.();
    } else if (news.kind === "end") {
      work?.end();
      this.works.delete(token);
    }
  }

  endAll(): void {
    this.works.forEach((work) => work.end());
    this.works.clear();
  }

  private begin(token: ProgressToken, title: string): void {
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: `In progress: ${withoutLinks(title)}`,
      cancellable: true,
    };
    const timer = setTimeout(() => {
      const ended = new Promise<void>((resolve) => (work.end = resolve));
      void vscode.window.withProgress(options, (bar, cancellation) => {
        let drawn = 0;
        work.redraw = () => {
          bar.report({ message: work.message, increment: Math.max(0, work.percentage - drawn) });
          drawn = Math.max(drawn, work.percentage);
        };
        work.redraw();
        cancellation.onCancellationRequested(() => this.cancel(token));
        return ended;
      });
    }, QUIET_MS);
    const work: Work = { percentage: 0, end: () => clearTimeout(timer) };
    this.works.set(token, work);
  }
}
