"""What a fit returns. Each class adds to a model's summaries the methods that call the layers beneath."""
